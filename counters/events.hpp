#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ecos/base/event_code.hpp"
#include "ecos/base/fault.hpp"
#include "ecos/counters/cpu_identity.hpp"

namespace ecos {

struct Event {
  EventCode code;
  /// Its names in LIKWID 5.2 and libpfm4 4.13; empty where they lack the CPU or the event.
  std::string_view likwid;
  std::string_view pfm;
};

/// The events of one line of CPUs.
struct Microarchitecture {
  std::string_view name;
  Vendor vendor = Vendor::other;
  int family = 0;
  /// First and last of each range of models.
  std::vector<std::pair<int, int>> models;
  Event stalls;
  std::optional<Event> misses;
  /// Their sum is the floating-point work: none, one, or on Arm two.
  std::vector<Event> flops;
  /// libpfm4's name for the PMU.
  std::string_view pmu;
  /// The stall event counts something that only goes along with waiting for memory.
  bool proxy = false;
  /// Only the performance cores have the stall event.
  bool hybrid = false;
};

Fault no_stall_event(const CpuIdentity& cpu);
Fault no_counter_source(const std::string& causes);
Fault counters_taken(std::string cause);
Fault counters_frozen();

std::span<const Microarchitecture> event_table();
/// The table's row for this CPU with the site's events in place, or the site's events alone.
std::optional<Microarchitecture> events_for(const CpuIdentity& cpu, const CounterSettings& settings);

}  // namespace ecos
