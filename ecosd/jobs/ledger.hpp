#pragma once

#include "ecos/ecosd/jobs/job.hpp"

namespace ecos {

/// Hands each joule that the meters count to a job or to the unallocated rest.
class Ledger {
 public:
  /// Shares out what the totals have gained since the last call, by the activity in the node's last sample.
  void settle(std::span<const EnergyReading> readings, const Node& node, std::span<Job> jobs);
  /// Gives the jobs that a restart finds what the meters counted while no daemon ran.
  static void settle_missed(std::span<const std::optional<Energy>> missed, const Node& node, std::span<Job> jobs);
  /// Moves a job's energy beyond `kept` to the rest.
  void take_back(const Usage& usage, const Usage& kept);

  const DomainEnergy& unallocated() const { return unallocated_; }

 private:
  struct Settled {
    Energy total;
    std::uint64_t gaps = 0;
  };

  /// Parallel to the meters' readings.
  std::vector<Settled> settled_;
  DomainEnergy unallocated_;
};

}  // namespace ecos
