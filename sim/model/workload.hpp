#pragma once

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
};

/// Phases that repeat for as long as the workload runs.
struct Workload {
  std::vector<WorkloadPhase> phases;
};

Result<Workload> parse_workload(std::string_view text, const std::string& name);
Result<Workload> load_workload(const std::string& name_or_path);

}  // namespace ecos::sim
