#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/fault.hpp"
#include "ecos/clocks/core_clock.hpp"
#include "ecos/clocks/uncore.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/counters/choice.hpp"
#include "ecos/counters/energy/meter.hpp"
#include "ecos/ecosctl/plugin/state.hpp"

namespace ecos::ctl {

/// What can be learnt about a machine without changing anything on it.
struct Survey {
  CpuIdentity cpu;
  Topology topology;
  std::vector<CpufreqPolicy> policies;
  DomainLayout layout;
  /// "active" or "passive", for the drivers that have modes.
  std::optional<std::string> driver_mode;
  std::vector<UncoreUnit> uncores;
  bool hybrid = false;
  std::optional<Microarchitecture> events;
  SourceChoice sources;
  bool counters_off = false;
  bool idle_polls = false;
  /// Those that do not read 0 W, and the names of those that do.
  std::vector<Meter> meters;
  std::vector<std::string> silent_meters;
  std::optional<std::int64_t> min_perf_pct;
  bool locked_down = false;
  bool turbo_off = false;
  bool daemon_runs = false;
  /// Running programs that write CPUFreq limits.
  std::vector<std::string> rivals;
  std::optional<SlurmPlugin> slurm;

  /// Why there is no uncore to limit.
  std::string_view no_uncore_cause() const;
  /// The source that the daemon would take.
  std::optional<std::string> counters() const;
  /// Why that one, or why none.
  std::string counters_reason() const;
  /// Why that source would count no flops; nothing if it would.
  std::optional<Fault> flops_obstacle(const CounterSettings& settings) const;
};

Result<Survey> survey_machine(const DaemonConfig& config);

}  // namespace ecos::ctl
