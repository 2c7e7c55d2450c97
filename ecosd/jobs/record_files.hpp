#pragma once

#include <string>

#include "ecos/files/files.hpp"
#include "ecos/protocol/job_record.hpp"

// A node's files of job records, in its own folder or the shared one. All of these block, and none follows a symbolic
// link below the folder.
namespace ecos {

/// Adds the record to NODE-YYYY-MM.jsonl and syncs it. When it starts a new file, it deletes the node's old ones.
Result<> append_record(const std::string& folder, const JobRecord& record, int keep_months);

/// Puts the record where the job's summary looks for it, or takes it away.
Result<> post_recent(const std::string& shared, const JobRecord& record);
void withdraw_recent(const std::string& shared, const JobRecord& record);
/// Takes away what the node posted more than a week ago and, being restarted, forgot.
void sweep_recent(const std::string& shared, const std::string& node);

}  // namespace ecos
