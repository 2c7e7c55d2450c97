#pragma once

#include <algorithm>

#include "ecos/governor/estimator/estimator.hpp"
#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// Where a window really ran: at `step`, but for the share `lateness` of its time, which was still at `from`.
struct Position {
  std::size_t step = 0;
  std::size_t from = 0;
  double lateness = 0;

  bool arrived() const { return lateness <= tuning::most_lateness; }
  Mix mix() const {
    Mix shares;
    shares.add(step, 1 - lateness);
    shares.add(from, lateness);
    return shares;
  }
};

/// A cap takes effect some time after it is written. This tells from the measured clock when it has.
class Transition {
 public:
  /// Begins uncapped, at this clock.
  explicit Transition(Frequency clock) : last_clock_(clock) {}

  /// `expected` is the clock that `step` should give.
  Position locate(std::size_t step, Frequency expected, Frequency measured) {
    if (step != position_.step) {
      position_ = {step, position_.step};
      clock_before_ = last_clock_;
      windows_left_ = tuning::most_repeats;
    }
    last_clock_ = measured;
    if (step > 0 && measured > expected * tuning::ignored_cap && windows_left_ == 0) return {step, 0, 1};
    const bool visible = windows_left_ > 0 && std::abs(measured / expected - 1) > tuning::clock_noise &&
                         std::abs(clock_before_ / expected - 1) > tuning::clock_resolution;
    position_.lateness = visible ? std::clamp((measured - expected) / (clock_before_ - expected), 0.0, 1.0) : 0;
    windows_left_ = position_.arrived() ? 0 : windows_left_ - 1;
    return position_;
  }

 private:
  Position position_;
  Frequency clock_before_;
  Frequency last_clock_;
  int windows_left_ = 0;
};

}  // namespace ecos::budget
