#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/fault.hpp"

namespace ecos {

/// One CPUFreq policy, as the kernel describes it.
struct CpufreqPolicy {
  /// All its CPUs, offline ones too, and an online one through which to reach it.
  CpuSet cpus;
  Cpu handle = 0;
  /// CPUs of other policies that the hardware runs at the same clock.
  CpuSet coupled;
  std::string driver;
  std::string governor;
  /// The highest limit that can be read back. With a table this is the top entry, which may stand for boost.
  Frequency top;
  /// The lowest cap that makes sense: not below the site's minimum, nor where the voltage stops falling.
  Frequency bottom;
  /// The hardware's lowest clock, and `scaling_min_freq`.
  Frequency slowest;
  Frequency minimum;
  /// The limit in effect when the policy was read.
  Frequency limit;
  /// The request that limits nothing, even after a passing limit has gone.
  Frequency unlimited;
  /// The top entry of the table stands for all of turbo.
  bool boosts = false;
  /// Fastest first; empty if the driver takes any value.
  std::vector<Frequency> table;
};

Fault no_cpufreq(Severity severity);

std::string cpufreq_path(Cpu cpu, std::string_view file);
std::vector<CpufreqPolicy> read_policies(const CpuSet& online);
bool minimum_moved(const CpufreqPolicy& policy);

/// A policy's effective limit: the lowest of the one user-space request and the kernel's own. Nothing if all of its
/// CPUs are offline.
std::optional<Frequency> read_core_limit(const CpuSet& cpus);
/// It takes effect a little later.
Result<> write_core_limit(const CpuSet& cpus, Frequency limit);

}  // namespace ecos
