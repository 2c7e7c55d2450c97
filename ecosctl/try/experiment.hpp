#pragma once

#include <map>

#include "ecos/base/sample.hpp"
#include "ecos/base/topology.hpp"
#include "ecos/config/daemon_config.hpp"

namespace ecos::ctl {

/// What was measured under one load and one set of caps.
struct Stage {
  /// By CPU, and for each second: the kernel's own count of its operations, and the counters'.
  std::vector<double> operations;
  std::vector<ThreadSample> counts;
  /// By the meter's name; nothing if it failed meanwhile.
  std::map<std::string, std::optional<Power>> power;
};

/// A knob at its baseline, at its lowest step, and back.
struct KnobStages {
  Stage before;
  Stage capped;
  Stage after;
};

/// All that `check --try` measures. Additions show the core clock, and dependent loads the uncore's.
struct Experiment {
  /// Those with a step below their baseline.
  std::vector<ClockDomain> domains;
  Stage idle;
  KnobStages add;
  KnobStages chase;
  /// From the first write of a cap until the additions have slowed down.
  std::optional<Seconds> cap_delay;
  std::string source;
  bool counts_flops = false;
  /// Why the limits are not all back, if so.
  std::vector<std::string> restore_errors;
  /// The ids of what the daemon would have reported as faults.
  std::vector<std::string> faults;
};

/// Every cap goes through the journal, and is lifted however this ends. Each stage lasts `length`.
Result<Experiment> run_experiment(const DaemonConfig& config, Seconds length);

}  // namespace ecos::ctl
