#pragma once

#include <functional>

#include "ecos/broker/history/history.hpp"
#include "ecos/broker/slurm/sacct/sacct.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {

/// Adds to a history, one writer at a time.
///
/// A long write must not hold up readers, and SQLite's write-ahead log does not work on the network file systems that
/// home folders are on. So an import fills a copy, which `finish` puts in the file's place.
class HistoryWriter {
 public:
  enum class Way : std::uint8_t { in_place, on_a_copy };

  /// A write in place fails if it would have to wait long.
  static Result<std::unique_ptr<HistoryWriter>> open(const std::string& path, Way way);
  HistoryWriter() = default;
  HistoryWriter(const HistoryWriter&) = delete;
  HistoryWriter& operator=(const HistoryWriter&) = delete;
  ~HistoryWriter();

  /// All or nothing, also across a crash.
  Result<> transaction(const std::function<Result<>()>& work);
  /// These two are for that work alone, and say whether the database has changed.
  bool add(const JobRecord& record, std::string_view line);
  bool add(const SacctJob& job, criteria::Scope scope);
  Result<> finish();

 private:
  Result<> begin(Way way);
  void close();

  std::string path_;
  std::string copy_;
  Fd lock_;
  std::shared_ptr<SQLite::Database> database_;
  std::shared_ptr<SQLite::Statement> add_record_;
  std::shared_ptr<SQLite::Statement> add_job_;
  std::shared_ptr<SQLite::Statement> name_cluster_;
  bool has_nameless_ = false;
  bool changed_ = false;
};

}  // namespace ecos::broker
