#include "ecos/governor/budget/curve.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

constexpr double square(double value) { return value * value; }

constexpr double level_drift = square(2e-4);
constexpr double least_noise = square(2e-3);
/// Every so many measurements a little of the prior's doubt returns, so that old probes fade.
constexpr std::size_t fading_period = 64;
constexpr double fading_share = 2e-5;
constexpr double noise_memory = 64;

}  // namespace

void Curve::start(const PerRung<double>& depth, std::size_t rungs, const CurvePrior& prior, double noise) {
  *this = {};
  rungs_ = rungs;
  depth_ = depth;
  prior_ = prior;
  noise_variance_ = square(noise);
  noise_evidence_ = 3;
  covariance_[0][0] = 1e4;
  for (std::size_t rung = 1; rung < rungs_; ++rung) {
    state_[rung] = prior.slope * depth[rung] + prior.bend * square(depth[rung]);
  }
  add_prior(1);
}

void Curve::add_prior(double share) {
  for (std::size_t i = 1; i < rungs_; ++i) {
    for (std::size_t j = 1; j < rungs_; ++j) {
      const auto [near, far] = std::minmax(depth_[i], depth_[j]);
      // A random slope, an integrated random walk and a random walk.
      const double shared = square(prior_.slope_spread) * near * far +
                            square(prior_.bend_spread * near) * (3 * far - near) / 6 +
                            square(prior_.step_spread) * near;
      covariance_[i][j] += share * (shared + (i == j ? square(prior_.rung_spread) : 0));
    }
  }
}

bool Curve::observe(Position position, double value) {
  if (++observations_ % fading_period == 0) add_prior(fading_share);
  covariance_[0][0] += level_drift;
  const auto project = [&](const PerRung<double>& values) {
    const auto at = [&](std::size_t rung) { return rung == 0 ? 0 : values[rung]; };
    return values[0] + (1 - position.blend) * at(position.rung) + position.blend * at(position.other);
  };
  const double misplacement = square(position.blend_spread * (effect(position.other) - effect(position.rung)));
  PerRung<double> gain{};
  const auto error_variance = [&] {
    for (std::size_t i = 0; i < rungs_; ++i) gain[i] = project(covariance_[i]);
    return project(gain) + noise_variance_ + misplacement;
  };

  const double error = value - project(state_);
  double variance = error_variance();
  const double score = error / std::sqrt(variance);
  const double relevance = noise_variance_ / variance;
  noise_evidence_ = std::min(noise_evidence_ + relevance, noise_memory);
  noise_variance_ *= 1 + (std::min(square(score), 16.0) - 1) * relevance / noise_evidence_;
  noise_variance_ = std::max(noise_variance_, least_noise);

  bias_ += (score - bias_) / 5;
  const bool first = position.rung > 0 && position.blend < 0.5 && !std::exchange(seen_[position.rung], true);
  const bool surprise = !first && (std::abs(score) > 4 || std::abs(bias_) > 1.3);
  if (first && std::abs(score) > 2.5) {
    // The curve is not smooth here: it has a step, which the slower rungs share.
    for (std::size_t i = position.rung; i < rungs_; ++i) {
      for (std::size_t j = position.rung; j < rungs_; ++j) covariance_[i][j] += 4 * square(error);
    }
    if (!seen_[position.rung - 1] && position.rung > 1)
      covariance_[position.rung - 1][position.rung - 1] += square(error);
    bias_ = 0;
  } else if (surprise) {
    // Either the level or this rung's effect has moved. The next measurement at full speed tells which.
    covariance_[0][0] += square(error);
    if (position.rung > 0) covariance_[position.rung][position.rung] += square(error) / 4;
    bias_ = 0;
  }
  variance = error_variance();

  for (std::size_t i = 0; i < rungs_; ++i) {
    const double weight = gain[i] / variance;
    state_[i] += weight * error;
    for (std::size_t j = 0; j < rungs_; ++j) covariance_[i][j] -= weight * gain[j];
  }
  return surprise;
}

double Curve::spread(std::size_t rung) const {
  return rung == 0 ? 0 : std::sqrt(std::max(covariance_[rung][rung], 0.0));
}

double Curve::noise() const { return std::sqrt(noise_variance_); }

}  // namespace ecos::budget
