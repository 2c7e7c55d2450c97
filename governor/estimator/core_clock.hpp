#pragma once

#include "ecos/governor/estimator/estimator.hpp"
#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// What the core clock's steps mean to work that reaches a given clock at full speed. Everything that is particular to
/// this knob's physics is here.
class CoreClock {
 public:
  CoreClock() = default;
  CoreClock(const Ladder& ladder, Frequency full_speed);

  std::size_t steps() const { return steps_; }
  Frequency full_speed() const { return full_speed_; }
  /// The share of time lost by work that wholly follows the clock.
  double most_lost(std::size_t step) const { return most_lost_[step]; }

  /// From the stall ratios of the threads and of their memory domain.
  Prior progress_prior(double stalls, double neighbourhood_stalls, bool may_poll) const;
  Prior power_prior() const;

 private:
  Prior smooth_prior(double slope, double bend, const tuning::Shape& shape) const;

  std::size_t steps_ = 0;
  Frequency full_speed_;
  PerStep<double> most_lost_{};
  /// The logarithm of full speed over the step's clock.
  PerStep<double> depth_{};
};

}  // namespace ecos::budget
