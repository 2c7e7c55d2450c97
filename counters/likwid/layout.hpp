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
};

/// One way to put the events on the counters.
struct Layout {
  /// In LIKWID's spelling.
  std::vector<std::string> events;
  /// For each event, the field that it fills, if any.
  std::vector<double Counts::*> fields;
  std::vector<Slot> slots;
  bool counts_flops = false;
};

/// The best first. The last one does without flops.
std::vector<Layout> layouts_for(const Request& request);

}  // namespace ecos::likwid
