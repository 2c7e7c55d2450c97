#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/event_code.hpp"
#include "ecos/files/files.hpp"

namespace ecos::likwid {

/// One general-purpose counter that ECOS programs.
struct Slot {
  unsigned counter = 0;
  EventCode event;

  bool operator==(const Slot&) const = default;
};

enum class Owner : std::uint8_t { nobody, ecos, other };

/// The event selectors, read past LIKWID, which cannot tell a crashed ECOS's leftovers from a user's measurement.
class Registers {
 public:
  /// `slots` are all that ECOS may have programmed, in this run or in one that crashed.
  static Result<Registers> open(const CpuSet& cpus, bool intel, std::vector<Slot> slots);

  Owner owner(Cpu cpu, std::span<const Slot> needed) const;
  /// Whether perf, as for the NMI watchdog, has one of these counters on any CPU.
  bool used_by_kernel(std::span<const Slot> slots) const;
  /// Takes whatever these counters were just given for ECOS's, so that `release` clears it too.
  void adopt(std::span<const Slot> slots);
  /// Clears what ECOS programmed and nothing else, where LIKWID's own clean-up would wipe a user's counters too.
  /// The fixed counters are ECOS's if `essential` are.
  void release(std::span<const Slot> essential) const;
  /// Zero where the CPU does not state it.
  double reference_hertz() const;

 private:
  std::optional<std::uint64_t> read(Cpu cpu, std::uint32_t address) const;
  void clear(Cpu cpu, std::uint32_t address) const;
  unsigned general_counters() const { return intel_ ? 8 : 6; }
  std::uint32_t selector_address(unsigned counter) const;
  bool is_ours(unsigned counter, std::uint64_t selector) const;

  std::map<Cpu, Fd> devices_;
  bool intel_ = false;
  std::vector<Slot> slots_;
};

}  // namespace ecos::likwid
