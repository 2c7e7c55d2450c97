#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "registers.hpp"
#include "wire.hpp"

namespace ecos::likwid {

struct Event {
  /// LIKWID's name; empty for an event that is known only by its code.
  std::string name;
  EventCode code;
};

struct Request {
  CpuSet cpus;
  bool intel = false;
  Event stalls;
  std::optional<Event> misses;
  std::optional<Event> flops;
  /// Overwrite another tool's selectors, because that tool has ended.
  bool reclaim = false;
  bool polite = false;
};

/// A counter's register, and the field that it fills.
struct Tap {
  std::uint32_t address = 0;
  double Counts::* field = nullptr;
};

/// One way to put the events on the counters.
struct Layout {
  bool intel = false;
  /// In LIKWID's spelling.
  std::vector<std::string> events;
  std::vector<Tap> taps;
  std::vector<Slot> slots;
  bool counts_flops = false;
};

/// The best first. The last one does without flops.
std::vector<Layout> layouts_for(const Request& request);

}  // namespace ecos::likwid
