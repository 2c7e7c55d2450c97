#pragma once

#include "ecos/broker-criteria/site.hpp"
#include "ecos/broker/history/sacct.hpp"
#include "ecos/protocol/jobs/job_record.hpp"
#include "ecos/sqlite/sqlite.hpp"

namespace ecos::broker {

/// A past job's time on one type of node.
struct PastRun {
  std::string cluster;
  std::string job;
  /// What tells the node type; each may be empty.
  std::string label;
  std::string node;
  std::string partition;
  /// Of the whole job, also where only some nodes have a record.
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  /// The part of each node that it held. Nothing for a job from sacct, whose energy is always that of whole nodes.
  std::optional<double> share;
  Seconds elapsed{};
  std::optional<Energy> energy;
  criteria::Scope scope = criteria::Scope::node;
  bool succeeded = true;
};

/// The broker's database of past jobs. docs/reference/formats.md has its schema.
class History {
 public:
  /// $ECOS_BROKER_DB, or history.db in the user's data folder.
  static std::string default_path();
  /// Without `create`, a missing file is an empty history.
  static Result<History> open(const std::string& path, bool create);

  /// These two say whether the database has changed.
  Result<bool> add(const JobRecord& record) const;
  Result<bool> add(const SacctJob& job, criteria::Scope scope) const;
  Result<> transaction(const std::function<Result<>()>& work) const { return database_.transaction(work); }

  /// The latest jobs with this tag or, from sacct, this name; the newest first.
  Result<std::vector<PastRun>> runs_of(const std::string& application) const;
  /// The latest jobs that a cluster's queue took before `now`, in the order of submission.
  Result<std::vector<QueueJob>> queue_of(const std::string& cluster, Seconds now) const;

 private:
  explicit History(Sqlite database) : database_(std::move(database)) {}

  Sqlite database_;
};

}  // namespace ecos::broker
