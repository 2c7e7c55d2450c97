#pragma once

#include <functional>
#include <span>

#include "ecos/protocol/jobs/job_record.hpp"

namespace ecos::reports {

/// All the records of one job.
struct WholeJob {
  std::span<const JobRecord> records;
  /// Whether it is one component of a heterogeneous job, if that is what it is a part of.
  bool by_component = false;
  /// How often it started, its size, the time that it ran, and the nodes of which a start has no record.
  std::size_t starts = 0;
  std::int64_t nodes = 0;
  Seconds elapsed{};
  std::int64_t missing = 0;

  /// As Slurm writes it.
  std::string id() const;
};

using JobVisitor = std::function<void(const WholeJob&)>;

/// Sorts the records of one id, which are in the order of their starts, into jobs. Slurm requeues jobs, and uses an id
/// again after a while. With `by_component`, those of a heterogeneous job are jobs of their own.
void split_into_jobs(std::span<JobRecord> records, bool by_component, const JobVisitor& visit);

}  // namespace ecos::reports
