#pragma once

#include <algorithm>

#include "ecos/governor/planner/ladder.hpp"
#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// Tells when a cap on the uncore may still be on its way. No counter shows that clock, so it is taken to be as late as
/// the cores' caps have lately been. It also takes some 10 ms to rise, which would spoil a reference.
class UncoreLag {
 public:
  /// The next window may still be slowed by an uncore, such as another node's.
  void expect_rise() { waiting_ = std::max({waiting_, lag_, 1}); }

  /// After each window: the slowest step that it was to run at, and whether the cores had their clocks.
  bool arrived(std::size_t step, bool cores_arrived) {
    late_ = cores_arrived ? 0 : std::min(late_ + 1, tuning::most_repeats - 1);
    if (step > 0 && !caps_uncore(step)) ++since_;
    if (late_ >= lag_ || since_ > tuning::lag_memory) {
      lag_ = late_;
      since_ = 0;
    }
    if (step != step_ && (caps_uncore(step) || caps_uncore(step_))) waiting_ = lag_;
    if (step == 0 && caps_uncore(step_)) expect_rise();
    step_ = step;
    const bool arrived = waiting_ == 0;
    waiting_ -= arrived ? 0 : 1;
    return arrived;
  }

 private:
  std::size_t step_ = 0;
  /// Windows: for which the cores' caps have been late just now, and at most lately; since then; and still to wait.
  int late_ = 0;
  int lag_ = 0;
  int since_ = 0;
  int waiting_ = 0;
};

}  // namespace ecos::budget
