#pragma once

#include <span>

#include "ecos/protocol/job_options.hpp"
#include "ecos/protocol/job_record.hpp"

namespace ecos {

/// A job's records are kept for a while in `shared_records`/.recent/JOB, where its summary finds them without
/// reading every node's file.
inline constexpr std::string_view recent_folder = ".recent";

/// The records that lie there now. It blocks for as long as the file system does.
std::vector<JobRecord> read_recent_records(const std::string& shared_records, std::int64_t job);

/// What a job's user is told at its end. `nodes` is the job's size; `missing` says why not all nodes are covered.
/// With `ReportFormat::none`, it holds only the requests that were overridden.
std::string job_summary(std::int64_t job, std::span<const JobRecord> records, std::int64_t nodes,
                        std::string_view missing, ReportFormat format);

}  // namespace ecos
