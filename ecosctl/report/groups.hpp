#pragma once

#include <deque>
#include <unordered_map>

#include "ecos/ecosctl/commands.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"

namespace ecos::ctl {

/// A row of a report.
struct Group {
  std::string label;
  std::string user;
  std::string name;
  std::string tag;
  std::size_t jobs = 0;
  /// Of one job: how often it started, its size, the time that it ran, and the nodes of which a start has no record.
  std::size_t starts = 0;
  std::int64_t nodes = 0;
  Seconds elapsed{};
  std::int64_t missing = 0;
  RecordSum sum;
  /// Only where they were asked for.
  std::vector<JobRecord> records;
};

/// Sorts records into starts of jobs, and those into rows. Slurm requeues jobs, and uses an id again after a while.
class Grouper {
 public:
  /// With `by_component`, those of a heterogeneous job are jobs of their own.
  Grouper(Grouping by, bool by_component, bool keep_records)
      : by_(by), by_component_(by_component), keep_records_(keep_records) {}

  void add(const JobRecord& record);
  /// Jobs come in the order of their starts, and other rows in that of their labels.
  std::vector<Group> take_rows();

 private:
  /// Records of one start of a job that overlap in time.
  struct Start {
    std::int64_t restart = 0;
    Seconds start{};
    Seconds end{};
    std::int64_t nodes = 0;
    std::int64_t records = 0;
    /// A hash of the job's name, and one of the first record's node.
    std::size_t name = 0;
    std::size_t node = 0;
    std::size_t group = 0;
  };

  std::string label_of(const JobRecord& record) const;
  void join_starts(std::vector<Start>& starts);
  void join_jobs(const std::vector<Start>& starts);
  void absorb(std::size_t into, std::size_t from);

  Grouping by_;
  bool by_component_;
  bool keep_records_;
  std::deque<Group> groups_;
  std::unordered_map<std::string, std::size_t> by_label_;
  /// By a hash of the row's label, the cluster, the user and the id.
  std::unordered_map<std::size_t, std::vector<Start>> starts_;
};

}  // namespace ecos::ctl
