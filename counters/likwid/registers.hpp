#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/event_code.hpp"
#include "ecos/base/files.hpp"

namespace ecos::likwid {

/// One general-purpose counter that ECOS programs.
struct Slot {
  unsigned counter = 0;
  EventCode event;
};

enum class Owner : std::uint8_t { nobody, ecos, other };

/// The event selectors, read past LIKWID, which cannot tell a crashed ECOS's leftovers from a user's measurement.
class Registers {
 public:
  static Result<Registers> open(const CpuSet& cpus, bool intel, std::vector<Slot> slots);

  Owner owner(Cpu cpu) const;
  /// Clears what ECOS programmed and nothing else, where LIKWID's own clean-up would wipe a user's counters too.
  void release() const;
  /// Zero where the CPU does not state it.
  double reference_hertz() const;

 private:
  std::optional<std::uint64_t> read(Cpu cpu, std::uint32_t address) const;
  void clear(Cpu cpu, std::uint32_t address) const;
  std::uint32_t selector_address(unsigned counter) const;
  bool is_ours(unsigned counter, std::uint64_t selector) const;

  std::map<Cpu, Fd> devices_;
  bool intel_ = false;
  std::vector<Slot> slots_;
};

}  // namespace ecos::likwid
