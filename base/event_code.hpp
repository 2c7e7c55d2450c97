#pragma once

#include <cstdint>
#include <optional>

namespace ecos {

/// A hardware event as the vendors' manuals number it. The same code means different things on different CPUs.
struct EventCode {
  std::uint32_t code = 0;
  std::uint32_t umask = 0;
  std::uint32_t cmask = 0;

  /// The bits of an x86 event selector. AMD keeps the code's upper four bits above bit 32.
  constexpr std::uint64_t selector() const {
    return (code & 0xFFU) | (umask << 8U) | (std::uint64_t{cmask} << 24U) | (std::uint64_t{code & 0xF00U} << 24U);
  }
  static constexpr EventCode from_selector(std::uint64_t bits) {
    return {static_cast<std::uint32_t>((bits & 0xFFU) | ((bits >> 24U) & 0xF00U)),
            static_cast<std::uint32_t>((bits >> 8U) & 0xFFU), static_cast<std::uint32_t>((bits >> 24U) & 0xFFU)};
  }
  bool operator==(const EventCode&) const = default;
};

enum class CounterChoice : std::uint8_t { automatic, likwid, perf, off };

/// What a site says about counting.
struct CounterSettings {
  CounterChoice source = CounterChoice::automatic;
  /// In place of the built-in table's events.
  std::optional<EventCode> stalls;
  std::optional<EventCode> misses;
  std::optional<EventCode> flops;
  /// False leaves the counter that flops would take to other tools.
  bool count_flops = true;

  bool operator==(const CounterSettings&) const = default;
};

}  // namespace ecos
