#pragma once

#include "ecos/broker/slurm/sbatch/request.hpp"

namespace ecos::broker::slurm {

struct TestJob {
  /// One that is stuck has got a node, or has been held, and yet has not ended.
  enum class Outcome : std::uint8_t { succeeded, waited, stuck, failed };

  Outcome outcome = Outcome::failed;
  /// Slurm's state, or its reason for the wait.
  std::string detail;
  Seconds took{};
};

/// Queues a job of one core that does nothing, and withdraws it unless it ends in time. Fails if Slurm does not take
/// it.
Result<TestJob> run_test_job(const Shell& shell, const Request& target, Seconds patience);

}  // namespace ecos::broker::slurm
