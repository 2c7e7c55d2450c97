#pragma once

#include "ecos/broker/jobs/job.hpp"
#include "ecos/broker/sites/sites.hpp"

namespace ecos::broker {

/// One kernel of a task on one node type.
struct KernelTarget {
  const JobTask& task;
  const criteria::Plan& plan;
  const SiteState& site;
  const criteria::NodeType& type;
  std::string_view kernel;
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  /// Zero unless the plan fixes it.
  std::int64_t cores_per_node = 0;
  bool whole_nodes = false;

  /// What the job itself asks of Slurm for the kernel.
  slurm::Request own() const;
  /// For sbatch's command line. Beside a script that goes as it is, that is only what sends it to the node type.
  slurm::Request request(std::optional<Seconds> walltime) const;
};

const KernelLaunch& launch_of(const JobTask& task, std::string_view kernel);
/// With a plan, the longer of its time and the task's walltime, as far as the nodes allow.
std::optional<Seconds> walltime_of(const JobTask& task, const criteria::Plan& plan, std::optional<Seconds> most);
/// What the task asks for that only Slurm can judge.
Words demands_of(const JobTask& task);

}  // namespace ecos::broker
