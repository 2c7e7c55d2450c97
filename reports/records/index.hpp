#pragma once

#include <map>
#include <memory>

#include "ecos/protocol/jobs/record_folders.hpp"
#include "ecos/reports/records/source_files.hpp"

namespace SQLite {
class Database;
class Statement;
}  // namespace SQLite

namespace ecos::reports {

struct IdRange {
  std::int64_t first = 0;
  std::int64_t end = INT64_MAX;
};

/// Which records an index holds. `line`, if there is one, spares most others the parsing.
struct RecordTest {
  std::function<bool(const JobRecord&)> record;
  LineTest line;
};

/// A copy of the records in SQLite, in the order of their jobs. The files are the truth: it follows what is added to
/// them, and reads anew any that has changed otherwise.
class RecordIndex {
 public:
  struct Query {
    /// A job's own id, or that of its array or its first component.
    std::optional<std::int64_t> job;
    IdRange ids;
    Seconds since{-1e15};
    Seconds until{1e15};
    /// Also gives a job's records outside that period, and may give other jobs.
    bool whole_jobs = false;
  };
  /// The records with one `whole_job()`, each once, in the order of their starts. The visitor may reorder them.
  using Visitor = std::function<void(std::span<JobRecord>)>;

  /// Brings the index up to date, with the records that pass the test. Without a path, it lasts as long as the object.
  static Result<RecordIndex> open(const std::string& path, std::span<const Source> sources, const RecordTest& keep);

  Result<> for_each_id(const Query& query, const Visitor& visit) const;
  Result<> for_each_idle(const Query& query, const RecordVisitor& visit) const;
  /// Of the lines and files that could not be read, also in earlier runs.
  Result<> for_each_complaint(const Complain& complain) const;

 private:
  /// How far a file has been read.
  struct Bookmark {
    std::int64_t id = 0;
    std::int64_t size = 0;
    std::int64_t lines = 0;
    /// Its inode and the time of its last write; the time of any change; and its last bytes.
    std::int64_t inode = 0;
    std::int64_t written = 0;
    std::int64_t changed = 0;
    std::string tail;
  };
  using Bookmarks = std::map<std::string, Bookmark>;

  Bookmarks bookmarks() const;
  bool outdated(std::span<const Source> sources) const;
  Result<> refresh(std::span<const Source> sources, const RecordTest& keep);
  /// False if what the bookmark stands for has to be forgotten.
  Result<bool> take_file(const SourceFile& file, const Bookmark* known, const RecordTest& keep);
  Result<> take_lines(const SourceFile& file, const Fd& opened, Bookmark& mark, const RecordTest& keep) const;
  SQLite::Statement select(const std::string& condition) const;
  static Result<> scan(SQLite::Statement& rows, bool one_by_one, const Visitor& visit);
  Result<> scan_ids(const Query& query, const Visitor& visit) const;

  std::shared_ptr<SQLite::Database> database_;
  std::vector<std::string> unreadable_;
};

}  // namespace ecos::reports
