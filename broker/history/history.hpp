#pragma once

#include <memory>

#include "ecos/broker-criteria/site.hpp"
#include "ecos/broker/slurm/queue_job.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

namespace SQLite {
class Database;
class Statement;
}  // namespace SQLite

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

/// No node draws more, so such an energy is a fault of its meter.
bool is_possible_energy(Energy energy, std::int64_t nodes, Seconds elapsed);

/// The broker's database of past jobs. docs/reference/formats.md has its schema.
class History {
 public:
  /// $ECOS_BROKER_DB, or history.db in the user's data folder.
  static std::string default_path();
  /// A missing file is an empty history.
  static Result<History> open(const std::string& path);

  /// The latest jobs with this tag or, from sacct, this name; the newest first. `records` adds to the stored ones.
  Result<std::vector<PastRun>> runs_of(const std::string& application, std::vector<JobRecord> records = {}) const;
  /// The latest jobs that a cluster's queue took before `now`, in the order of submission.
  Result<std::vector<QueueJob>> queue_of(const std::string& cluster, Seconds now) const;
  /// Whether `runs_of` may find any. It is quick.
  bool knows(const std::string& application) const;

 private:
  std::shared_ptr<SQLite::Database> database_;
  std::shared_ptr<SQLite::Statement> any_run_;
};

}  // namespace ecos::broker
