#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ecos/base/fault.hpp"
#include "ecos/base/sample.hpp"

namespace ecos {

enum class SourceState : std::uint8_t {
  starting,
  /// Whatever is wrong, the source deals with it by itself.
  running,
  /// Its counters were changed from outside, and only a new source can count again.
  spoilt,
  /// It has never counted, and cannot on this machine.
  unusable,
};

/// Per-thread hardware counters. Destroying a source gives the counters back.
class CounterSource {
 public:
  virtual ~CounterSource() = default;

  virtual std::string_view name() const = 0;
  virtual SourceState state() const { return SourceState::running; }
  /// Where this is false, the flops of all threads are zero.
  virtual bool counts_flops() const = 0;
  /// Where this is false, a thread with any cycles is taken to have run throughout.
  virtual bool counts_reference_cycles() const { return true; }
  /// How often the last read interrupted a CPU, in the mean.
  virtual double interruptions() const { return 0; }
  /// Fills in the counts since the last call, by CPU, and returns by the deadline. `threads` comes in invalid, and
  /// stays so wherever the source cannot vouch for a count. Reports why, if something is wrong.
  virtual std::optional<Fault> read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime deadline) = 0;
};

/// The time that a thread ran, from its reference cycles if those were counted.
inline Seconds busy_time(double cycles, double reference_cycles, Frequency reference, Seconds elapsed) {
  if (reference_cycles > 0 && reference.si() > 0) return Seconds(reference_cycles / reference.si());
  return cycles > 0 ? elapsed : Seconds(0);
}

/// A counter that is reset or wraps unseen gives a count that no core reaches in the time.
inline bool within_reach(const ThreadSample& thread, Seconds elapsed) {
  const double seconds = elapsed.count() * 2 + 0.5;
  return thread.cycles < 1e10 * seconds && thread.instructions <= thread.cycles * 16 + 1e6 &&
         thread.misses < 1e10 * seconds && thread.stall_cycles <= thread.cycles * 1.5 + 1e6 &&
         thread.flops <= thread.cycles * 256 + 1e6 && thread.busy.count() < seconds &&
         (thread.instructions > 0 || thread.cycles < 1e6);
}

}  // namespace ecos
