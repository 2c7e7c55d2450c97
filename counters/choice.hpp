#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/counters/events.hpp"

namespace ecos {

/// The counter sources that may be used on this machine, for the daemon and for `ecosctl check` alike.
struct SourceChoice {
  /// The best first. The others are for when it does not count.
  std::vector<CounterChoice> order;
  /// Why a source is not among them.
  std::optional<std::string> likwid_obstacle;
  std::optional<std::string> perf_obstacle;
  /// Whose counts LIKWID would spoil, since the kernel does not know of its register writes.
  std::optional<std::string> likwid_harm;
  bool nmi_watchdog = false;

  /// Why the first source is taken, or why there is none.
  std::string reason() const;
};

/// Programs no counter. `thorough` also asks LIKWID whether it knows the CPU, which can take seconds.
SourceChoice choose_sources(const CpuSet& cpus, const CpuIdentity& identity, const Microarchitecture& events,
                            CounterChoice wish, bool thorough);

}  // namespace ecos
