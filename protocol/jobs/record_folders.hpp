#pragma once

#include <functional>

#include "ecos/files/files.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

// Where records lie in a folder, and reading them. docs/reference/formats.md has the layout.
namespace ecos {

/// A job's records are kept for a while in .recent/JOB, where its summary finds them without reading every node's file.
inline constexpr std::string_view recent_folder = ".recent";
/// For root: the exact twins of those records in which users are shown an estimate.
inline constexpr std::string_view exact_folder = ".exact";
inline constexpr std::string_view exact_ending = ".exact";
/// The records of what no job used.
inline constexpr std::string_view idle_folder = ".idle";
inline constexpr std::string_view idle_ending = ".idle";
/// With `jobs.private`, users/UID is what that user has of the shared folder.
inline constexpr std::string_view users_folder = "users";

using RecordVisitor = std::function<void(const JobRecord&)>;
/// Whether a line is worth parsing.
using LineTest = std::function<bool(std::string_view)>;
using Complain = std::function<void(const std::string&)>;

struct RecordFile {
  const Fd& folder;
  std::string name;
  std::string path;
  bool exact = false;
  bool idle = false;

  Result<Fd> open() const;
};

/// Visits the files that the caller may see of a folder of records, the most exact first.
void for_each_record_file(const Fd& folder, const std::string& path,
                          const std::function<void(const RecordFile&)>& visit);

/// Hands over the jobs' records of a file, or those of a folder that the caller may see, in memory that does not grow
/// with them. A record may come more than once, the most exact first. A line that cannot be read goes to `complain`
/// with its place, and reading goes on.
Result<> for_each_record(const std::string& path, const RecordVisitor& visit, const Complain& complain,
                         const LineTest& wanted = {});
Result<> for_each_record_in(const Fd& file, const std::string& path, const RecordVisitor& visit,
                            const Complain& complain, const LineTest& wanted = {});

/// Fails unless the folder is that user's own.
Result<Fd> open_user_folder(const Fd& shared, std::int64_t uid);

/// The records that lie in .recent now. It blocks for as long as the file system does.
std::vector<JobRecord> read_recent_records(const std::string& shared_records, std::int64_t job, std::int64_t uid);

}  // namespace ecos
