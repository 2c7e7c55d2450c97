#pragma once

#include "ecos/governor/estimator/estimator.hpp"
#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// What the steps mean to work that reaches a given clock at full speed. Everything that is particular to the physics
/// of a knob is here.
class StepModel {
 public:
  StepModel() = default;
  /// `base` is the step of the core clock at which the uncore's steps run.
  StepModel(const Ladder& ladder, Frequency full_speed, std::size_t base = 0);

  std::size_t steps() const { return steps_; }
  Frequency full_speed() const { return full_speed_; }
  /// The share of time lost by work that wholly follows the clocks.
  double most_lost(std::size_t step) const { return most_lost_[step]; }

  /// From the stall ratios of the threads and of their memory domain. Both are for a base of 0.
  Prior progress_prior(double stalls, double neighbourhood_stalls, bool may_poll) const;
  Prior power_prior() const;

 private:
  /// Fills in the steps of one knob. Nothing is assumed about how they relate to the other's.
  void add_smooth_prior(Prior& prior, Knob knob, double slope, double bend, const tuning::Shape& shape) const;

  std::size_t core_steps_ = 0;
  std::size_t steps_ = 0;
  Frequency full_speed_;
  PerStep<double> most_lost_{};
  /// The logarithm of full speed over the step's clock, on its own knob.
  PerStep<double> depth_{};
};

}  // namespace ecos::budget
