#pragma once

#include "ecos/governor/policy.hpp"
#include "ecos/governor/tuning.hpp"

namespace ecos {

/// Flops, where there are enough to trust: a rank that polls retires instructions and does no work.
inline Measure measure_of(const ThreadSample& counts) {
  return counts.flops > tuning::least_flops * counts.instructions ? Measure::flops : Measure::instructions;
}

inline double work_in(const ThreadSample& counts, Measure measure) {
  return measure == Measure::flops ? counts.flops : counts.instructions;
}

/// Work a second of running. Time asleep is left out: it may be a wait for a disk, which says nothing about the clock.
inline double rate_of(const ThreadSample& counts, Measure measure) {
  return work_in(counts, measure) / counts.busy.count();
}

}  // namespace ecos
