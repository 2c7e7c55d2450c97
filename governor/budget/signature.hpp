#pragma once

#include <cmath>

#include "ecos/base/sample.hpp"

namespace ecos::budget {

/// What a thread's counters look like in one sample. At full speed it identifies a phase.
struct Signature {
  /// The logarithm of instructions per second of running: the measure of progress.
  double rate = 0;
  /// The logarithm of misses per thousand instructions, which the clock hardly changes.
  double misses = 0;
  double stalls = 0;

  static Signature of(const ThreadSample& thread) {
    // The 2 keeps a few misses more or less from mattering in code that has almost none.
    return {std::log(thread.instructions / thread.busy.count()),
            std::log(1000 * thread.misses / thread.instructions + 2), thread.stall_ratio()};
  }

  /// `jitter` is the thread's usual change of `rate` from sample to sample.
  bool resembles(const Signature& other, double jitter) const {
    return std::abs(rate - other.rate) < 0.06 + 4 * jitter && std::abs(misses - other.misses) < 0.2 + 5 * jitter &&
           std::abs(stalls - other.stalls) < 0.08 + 4 * jitter;
  }
};

}  // namespace ecos::budget
