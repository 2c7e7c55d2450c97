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

enum class Owner : std::uint8_t { nobody, ecos, other, kernel };

/// The registers, read past LIKWID, which cannot tell a crashed ECOS's leftovers from a user's measurement.
class Registers {
 public:
  /// `slots` are all that ECOS may have programmed, in this run or in one that crashed.
  static Result<Registers> open(const CpuSet& cpus, bool intel, std::vector<Slot> slots);

  /// Only for a `polite` asker does any event of the kernel's perf make the kernel the owner.
  Owner owner(Cpu cpu, std::span<const Slot> needed, bool polite = false) const;
  /// Whether perf, as for the NMI watchdog, has one of these counters on any CPU.
  bool used_by_kernel(std::span<const Slot> slots) const;
  /// Takes whatever these counters were just given for ECOS's, so that `release` clears it too.
  void adopt(std::span<const Slot> slots);
  /// From Zen 4 on, a counter also needs its bit in a register that the kernel clears and LIKWID does not set.
  void enable_globally(Cpu cpu, std::span<const Slot> slots);
  /// Clears what ECOS programmed and nothing else, where LIKWID's own clean-up would wipe a user's counters too.
  /// The fixed counters are ECOS's if `essential` are.
  void release(std::span<const Slot> essential) const;
  /// Zero where the CPU does not state it.
  double reference_hertz() const;
  std::optional<std::uint64_t> read(Cpu cpu, std::uint32_t address) const;
  /// How many reads there were since the last call. Each interrupts its CPU.
  std::uint64_t take_accesses() { return std::exchange(accesses_, 0); }

 private:
  void write(Cpu cpu, std::uint32_t address, std::uint64_t value) const;
  unsigned general_counters() const { return intel_ ? 8 : 6; }
  std::uint32_t selector_address(unsigned counter) const;
  bool is_ours(unsigned counter, std::uint64_t selector) const;

  std::map<Cpu, Fd> devices_;
  bool intel_ = false;
  std::vector<Slot> slots_;
  /// By CPU: the global enable bits that ECOS has set.
  std::map<Cpu, std::uint64_t> enabled_;
  mutable std::uint64_t accesses_ = 0;
};

}  // namespace ecos::likwid
