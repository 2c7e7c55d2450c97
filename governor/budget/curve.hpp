#pragma once

#include "ecos/governor/budget/ladder.hpp"

namespace ecos::budget {

/// What is believed about a curve before any probe. `depth` is the logarithm of full speed over a rung's clock.
struct CurvePrior {
  /// The expected effect is `slope` × depth + `bend` × depth².
  double slope = 0;
  double bend = 0;
  /// Standard deviations: of the slope, of its wandering with depth, of sudden steps, and of each rung on its own.
  double slope_spread = 0;
  double bend_spread = 0;
  double step_spread = 0;
  double rung_spread = 0;
};

/// Where a measurement was taken: at `rung`, except for the share `blend` of the time at `other`.
struct Position {
  std::size_t rung = 0;
  std::size_t other = 0;
  double blend = 0;
  /// The standard deviation of `blend`.
  double blend_spread = 0;
};

/// Learns how the logarithm of a quantity, such as work rate or power, depends on the rung.
///
/// It is a Kalman filter over a level, which is the quantity at full speed, and each rung's effect. The level may
/// drift, so an effect is in practice learnt from probes that lie close together in time. The prior ties neighbouring
/// rungs together, which makes the fit smooth and lets it foresee the next rung down.
class Curve {
 public:
  void start(const PerRung<double>& depth, std::size_t rungs, const CurvePrior& prior, double noise);
  /// True if the measurement was a surprise: the program has changed under it, and full speed needs a new look.
  bool observe(Position position, double value);
  void guess_level(double level) { state_[0] = level; }
  /// For when the level may have jumped by about this much.
  void loosen_level(double spread) { covariance_[0][0] += spread * spread; }

  double level() const { return state_[0]; }
  double effect(std::size_t rung) const { return rung == 0 ? 0 : state_[rung]; }
  double spread(std::size_t rung) const;
  /// The standard deviation of one measurement.
  double noise() const;

 private:
  void add_prior(double share);

  std::size_t rungs_ = 0;
  PerRung<double> depth_{};
  CurvePrior prior_;
  /// Entry 0 is the level, since full speed has no effect to learn.
  PerRung<double> state_{};
  PerRung<PerRung<double>> covariance_{};
  PerRung<bool> seen_{};
  double noise_variance_ = 0;
  double noise_evidence_ = 0;
  /// A running mean of the errors, in standard deviations. Noise keeps it near zero and drift does not.
  double bias_ = 0;
  std::size_t observations_ = 0;
};

}  // namespace ecos::budget
