#pragma once

#include <algorithm>

#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// Learns from a filter's errors how much its measurements scatter, and how much of that is drift of the level.
class Noise {
 public:
  explicit Noise(double scatter = 0) : scatter_(scatter * scatter), trusted_(measurement()) {}

  /// Variances: of one measurement, and of the level's change from one to the next.
  double measurement() const { return scatter_ * (1 - persistence_); }
  double drift() const { return scatter_ * persistence_ * persistence_; }

  /// `score` is an error in standard deviations, and `variance` the square of that unit. Returns by how much the
  /// variance of a measurement now exceeds what the earlier ones were taken to have.
  double learn(double score, double variance) {
    // An error says little about noise while the filter itself is unsure.
    const double relevance = measurement() / variance;
    evidence_ = std::min(evidence_ + relevance, tuning::scatter_memory);
    const double limit = tuning::outlier_sigmas;
    scatter_ *= 1 + (std::min(score * score, 4 * limit * limit) - 1) * relevance / evidence_;
    scatter_ = std::max(scatter_, tuning::least_scatter * tuning::least_scatter);
    // Drift that is taken too small makes each error like the last.
    const double correlation = std::clamp(score * last_score_, -limit, limit);
    last_score_ = score;
    persistence_ = std::clamp(persistence_ + correlation / tuning::persistence_memory, tuning::least_persistence,
                              tuning::most_persistence);

    const double rise = measurement() - trusted_;
    trusted_ += rise > 0 ? rise : rise / ++falls_;
    return std::max(rise, 0.0);
  }
  /// A measurement was taken for a jump. If many are, the scatter is too small.
  void count_jump() {
    scatter_ *= 1 + 1 / evidence_;
    last_score_ = 0;
  }
  void doubt() {
    evidence_ = first_evidence;
    persistence_ = tuning::first_persistence;
  }

 private:
  /// The first guess counts as much as this many errors.
  static constexpr double first_evidence = 2;

  double scatter_;
  double persistence_ = tuning::first_persistence;
  double trusted_;
  double evidence_ = first_evidence;
  double falls_ = 1;
  double last_score_ = 0;
};

}  // namespace ecos::budget
