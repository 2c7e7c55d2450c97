#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/units.hpp"

// ecos-sim's subcommands. Each returns its exit status.
namespace ecos::sim {

struct NodeOptions {
  std::string machine = "haswell";
  std::optional<std::string> workload;
  /// Nothing means all.
  std::optional<CpuSet> cpus;
  std::vector<std::string> command;
  bool host_cpufreq = false;
  bool json = false;
};

struct WorkOptions {
  std::string workload;
  std::optional<CpuSet> cpus;
  Seconds length{10};
  bool json = false;
};

struct RunOptions {
  std::string machine = "haswell";
  WorkOptions work{"phases", std::nullopt, Seconds(22)};
  std::optional<std::string> config_file;
};

Result<int> run_node(const NodeOptions& options);
Result<int> run_work(const WorkOptions& options);
Result<int> run_in_process(const RunOptions& options);

/// The chosen CPUs, or all; an error if the node lacks one of them.
Result<CpuSet> choose_cpus(const std::optional<CpuSet>& chosen, const CpuSet& all);

}  // namespace ecos::sim
