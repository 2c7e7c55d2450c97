#pragma once

#include <map>

#include "ecos/base/json.hpp"
#include "ecos/sim/node/cpufreq_files.hpp"
#include "ecos/sim/node/energy_files.hpp"
#include "ecos/sim/node/perf_files.hpp"
#include "ecos/sim/node/uncore_files.hpp"

namespace ecos::sim {

/// /sys/class/ecos-sim, the emulated node's own files: `work` takes jobs, `truth` tells the model's state, and
/// `fault` breaks things. docs/contributors/simulator.md describes them.
class ControlFiles {
 public:
  ControlFiles(FileTree& tree, NodeModel& model, CpufreqFiles& cpufreq, UncoreFiles& uncore, MsrFiles& msrs,
               const PerfFiles& perf, EnergyFiles& energy, GpuFiles& gpus);

  Json truth() const;

 private:
  Result<> start_job(TreeEntry::Handle handle, std::string_view request);
  Result<> inject(std::string_view command);
  Result<> inject_clock_fault(std::string_view kind, std::span<const std::string_view> arguments);

  NodeModel& model_;
  CpufreqFiles& cpufreq_;
  UncoreFiles& uncore_;
  MsrFiles& msrs_;
  const PerfFiles& perf_;
  EnergyFiles& energy_;
  GpuFiles& gpus_;
  /// A job lives for as long as the file that started it is open.
  std::map<TreeEntry::Handle, int> jobs_;
};

}  // namespace ecos::sim
