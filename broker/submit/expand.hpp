#pragma once

#include "ecos/broker/jobs/job.hpp"
#include "ecos/broker/shell/variables.hpp"

namespace ecos::broker {

constexpr std::size_t most_replicas = 10'000;

/// A task, or one replica of a sweep.
struct Replica {
  std::string id;
  /// The index of its task in the job.
  std::size_t source = 0;
  /// JOB_ID, TASK_ID and PS_name.
  Variables variables;
  /// Sorted indices of the replicas that it waits for.
  std::vector<std::size_t> parents;
  /// The replica in whose folder it runs; its own index unless it extends another.
  std::size_t folder = 0;

  std::string fill(std::string_view text) const { return fill_variables(text, variables); }
};

/// Unrolls the sweeps and resolves the dependencies. Refuses a cycle and an unknown parent.
Result<std::vector<Replica>> expand_job(const Job& job, const std::string& job_id);

/// "job.qcg:12", for messages.
std::string place_in(const Job& job, std::size_t line);

}  // namespace ecos::broker
