#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

namespace ecos::sim {

struct WorkloadPhase {
  /// In uncapped time.
  Seconds length{1e9};
  /// Cycles per instruction if memory took no time.
  double cpi = 1;
  double misses_per_instruction = 0;
  /// How many misses overlap; prefetching raises this.
  double parallel_misses = 1;
  /// The share of uncapped time spent polling for the network, which no clock shortens.
  double waiting = 0;
  /// Zero is integer code, or copying.
  double flops_per_instruction = 0;
  /// With these, the threads are ranks that meet at barriers. Their relative work, repeated over the job's CPUs.
  std::vector<double> rank_loads;
  /// The loop that polls for the network and at barriers.
  double polling_ipc = 1;
  double polling_flops_per_instruction = 0;
};

/// Phases that repeat for as long as the workload runs.
struct Workload {
  std::vector<WorkloadPhase> phases;
  /// Factors on the instruction rate, each for one `rate_step` of uncapped time. They repeat too; none is a steady
  /// rate.
  std::vector<double> rates;
  Seconds rate_step{0.2};
};

/// Gives the rates of the trace file that a workload names.
using TraceLoader = std::function<Result<std::vector<double>>(const std::string& file)>;

/// A trace file is looked for beside the file `name`.
Result<Workload> parse_workload(std::string_view text, const std::string& name);
Result<Workload> parse_workload(std::string_view text, const std::string& name, const TraceLoader& load_trace);
Result<Workload> load_workload(const std::string& name_or_path);

}  // namespace ecos::sim
