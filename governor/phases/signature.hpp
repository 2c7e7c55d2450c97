#pragma once

#include <algorithm>
#include <cmath>

#include "ecos/governor/progress/measure.hpp"

namespace ecos::budget {

/// What a thread's counters look like. At full speed it identifies a phase.
struct Signature {
  Measure measure = Measure::none;
  double rate = 0;
  /// Per unit of work. The clock hardly changes the misses, and the instructions only by polling.
  double instructions = 0;
  double cycles = 0;
  double misses = 0;
  double stalls = 0;
  Frequency clock;

  static Signature of(const ThreadSample& counts, Measure measure) {
    const double work = work_in(counts, measure);
    const double per_work = 1 / work;
    return {measure,
            work / counts.busy.count(),
            counts.instructions * per_work,
            counts.cycles * per_work,
            counts.misses * per_work,
            counts.stall_ratio(),
            counts.clock()};
  }

  /// Follows a slow drift, and averages noise out.
  void approach(const Signature& now) {
    const auto move = [](auto& value, auto target) { value += (target - value) / tuning::signature_memory; };
    move(instructions, now.instructions);
    move(cycles, now.cycles);
    move(misses, now.misses);
    move(stalls, now.stalls);
    move(clock, now.clock);
  }

  static bool near(double a, double b, double tolerance) { return std::abs(a - b) <= tolerance * std::max(a, b); }

  bool misses_like(const Signature& other) const {
    const double negligible = tuning::negligible_misses * std::min(instructions, other.instructions);
    return near(misses + negligible, other.misses + negligible, tuning::miss_tolerance);
  }
  /// In code that retires few instructions a little polling adds many, so they are weighed against the cycles too.
  bool polls_like(const Signature& other, double tolerance) const {
    return std::abs(instructions - other.instructions) <=
           tolerance * (std::max(instructions, other.instructions) + std::max(cycles, other.cycles));
  }
  /// Whether it is the same code, at whatever rate.
  bool same_code(const Signature& other) const {
    return measure == other.measure && polls_like(other, tuning::rate_tolerance) && misses_like(other) &&
           std::abs(stalls - other.stalls) <= tuning::stall_tolerance &&
           near(clock.si(), other.clock.si(), tuning::rate_tolerance);
  }
  bool resembles(const Signature& other) const {
    return same_code(other) && near(rate, other.rate, tuning::rate_tolerance);
  }
};

}  // namespace ecos::budget
