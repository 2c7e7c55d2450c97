#pragma once

#include <map>
#include <set>
#include <string>

#include "ecos/files/files.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

// A node's files of job records in one folder. All of these block, and none follows a symbolic link below the folder.
namespace ecos {

struct Retention {
  int keep_months = 24;
  /// Nothing while the clock is in doubt, and then nothing is deleted.
  std::optional<Seconds> today;
};

/// The fingerprints in the files that have been looked through, by their inodes.
using Written = std::map<std::uint64_t, std::set<std::uint64_t>>;

struct Appending {
  Retention retention;
  /// For a record that an earlier daemon may have written.
  Written* written = nullptr;
  std::string_view ending = ".jsonl";
  unsigned mode = 0644;
  /// A file that `jobs.private` has closed gets `mode` again.
  bool reopen = false;
};

/// A node's name as it stands in the names of its files.
std::string file_stem(std::string node);
/// Of "NODE-YYYY-MM.jsonl"; nothing for another name.
std::optional<std::string> stem_of_month_file(std::string_view name, std::string_view ending = ".jsonl");

/// Adds the record to NODE-YYYY-MM.jsonl and syncs it. It is safe to repeat after a failure. When it starts a new file,
/// it deletes the node's old ones.
Result<> append_record(const Fd& folder, const JobRecord& record, const Appending& how);

/// The same in the folder's `.idle`, which gets that mode.
Result<> append_idle_record(const Fd& folder, const JobRecord& record, Appending how, unsigned mode);

/// In a folder that all may write to, a user could have put something in the way.
Result<> require_own(const Fd& folder, const Fd& file, const std::string& name);
Result<Fd> own_subfolder(const Fd& folder, std::string_view name, std::optional<unsigned> create_with);

/// Puts the record where the job's summary looks for it, or takes it away.
Result<> post_recent(const Fd& folder, const JobRecord& record, bool is_private);
void withdraw_recent(const Fd& folder, const JobRecord& record);
/// Takes away what the node posted more than a week ago and, being restarted, forgot.
void sweep_recent(const Fd& folder, const std::string& node);

}  // namespace ecos
