#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ecos/base/fault.hpp"
#include "ecos/base/sample.hpp"

namespace ecos {

/// Per-thread hardware counters. Destroying a source gives the counters back.
class CounterSource {
 public:
  virtual ~CounterSource() = default;

  virtual std::string_view name() const = 0;
  /// Where this is false, the flops of all threads are zero.
  virtual bool counts_flops() const = 0;
  /// Fills in the counts since the last call, by CPU, and returns by the deadline. `threads` comes in invalid, and
  /// stays so wherever the source cannot vouch for a count. Reports why, if something is wrong.
  virtual std::optional<Fault> read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime deadline) = 0;
};

/// The time that a thread ran, from its reference cycles. Where those were not counted, a thread with any cycles is
/// taken to have run throughout.
inline Seconds busy_time(double cycles, double reference_cycles, Frequency reference, Seconds elapsed) {
  if (reference_cycles > 0 && reference.si() > 0) return Seconds(reference_cycles / reference.si());
  return cycles > 0 ? elapsed : Seconds(0);
}

}  // namespace ecos
