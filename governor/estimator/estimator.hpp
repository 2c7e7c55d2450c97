#pragma once

#include <cstdint>

#include "ecos/governor/estimator/noise.hpp"
#include "ecos/governor/planner/ladder.hpp"

namespace ecos::budget {

/// What is believed about each step's effect before any trial. This is all that the estimator knows of a knob.
struct Prior {
  std::size_t steps = 0;
  PerStep<double> mean{};
  PerStep<PerStep<double>> covariance{};
  /// Where it is known, the effect lies between this and zero; otherwise this is zero.
  PerStep<double> lowest{};
};

/// The share of a measurement that was taken at each capped step. What is missing from 1 was at full speed.
class Mix {
 public:
  struct Part {
    std::size_t step;
    double share;
  };

  /// Each step at most once.
  void add(std::size_t step, double share) {
    if (step > 0 && share != 0) parts_[size_++] = {step, share};
  }
  const Part* begin() const { return parts_.data(); }
  const Part* end() const { return parts_.data() + size_; }

 private:
  /// Left uninitialised, since a mix is made for every measurement and seldom has more than two parts.
  PerStep<Part> parts_;
  std::size_t size_ = 0;
};

/// Learns how the logarithm of a quantity, such as progress or power, depends on the step.
///
/// It is a Kalman filter over a level, which is the quantity at full speed, and each step's effect. The level may
/// drift, so an effect is in practice learnt from measurements that lie close together in time. The prior ties
/// neighbouring steps together, which lets the filter foresee the next one down.
class Estimator {
 public:
  /// A measurement against its prediction.
  struct Residual {
    double error = 0;
    /// The standard deviation that the error should have.
    double spread = 0;
  };
  /// What a measurement far from its prediction means: a sudden change or a false reading, or just more noise.
  enum class Outliers : std::uint8_t { are_jumps, are_noise };

  void start(const Prior& prior, double scatter, Outliers outliers);
  Residual residual(const Mix& mix, double value) const;
  /// Learns from a measurement taken mostly at `step`. A jump is held back, and false returned, until another confirms
  /// it: the very next measurement if the level has moved, or the next at its step if the effect has.
  bool observe(std::size_t step, const Mix& mix, double value);
  /// For when the level is known to have jumped by about this much.
  void loosen_level(double spread);
  /// For when full speed itself has moved by this much (log), and so every step's distance from it.
  void loosen_effects(double spread);
  /// The steps from `first` on have included step `from`, and now include `to` in its place. What they do beyond it is
  /// kept as a guess, with this share of the prior's doubt.
  void rebase(std::size_t first, std::size_t from, std::size_t to, double doubt);
  /// A window went by unmeasured.
  void pass() { covariance_[0][0] += noise_.drift(); }
  /// The standard deviation of a measurement about its prediction, once the effects are known.
  double scatter() const { return std::sqrt(noise_.measurement() + noise_.drift()); }
  /// For when the measurements are of a new kind.
  void doubt_noise() { noise_.doubt(); }

  bool measured(std::size_t step) const { return visits_[step] > 0; }
  double level() const { return state_[0]; }
  double effect(std::size_t step) const { return step == 0 ? 0 : state_[step]; }
  /// The standard deviation of an effect.
  double spread(std::size_t step) const;

 private:
  /// The covariance of each state with a measurement.
  PerStep<double> covariance_with(const Mix& mix) const;
  /// Widens the variances that explain a jump, if it is to be believed.
  bool admit(std::size_t step, double error);
  /// For when the measurements so far have turned out noisier, by this variance, than they were taken to be.
  void distrust_past(double variance);
  /// Brings back as much of the prior's doubt as adds about this variance to the step, for all that are tied to it.
  void doubt_effects(std::size_t step, double variance);
  /// Brings back this share of the prior's doubt.
  void fade(double share);

  /// Entry 0 is the level, since full speed has no effect to learn.
  PerStep<double> state_{};
  PerStep<PerStep<double>> covariance_{};
  PerStep<double> visits_{};
  Noise noise_;
  Outliers outliers_ = Outliers::are_jumps;
  /// The errors of jumps that wait to be confirmed: the last measurement's, and the last at each step.
  double last_jump_ = 0;
  PerStep<double> jumps_{};
  /// The first step to be measured for the first time since full speed last was, or 0.
  std::size_t unchecked_ = 0;
  std::int64_t observations_ = 0;
  Prior prior_;
};

}  // namespace ecos::budget
