#include "ecos/governor/estimator/estimator.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

constexpr double square(double value) { return value * value; }

/// So wide that the first measurement alone sets the level.
constexpr double unknown_level = 1e4;
/// Fading is done in batches, which is cheaper.
constexpr std::int64_t fading_batch = 64;
/// The covariance is updated in blocks that stay in registers, and only for the steps that exist.
constexpr std::size_t column_block = 8;
static_assert(max_steps % column_block == 0);

bool confirms(double error, double earlier) { return std::abs(error - earlier) < std::abs(error) / 2; }

/// What a measurement is made of: the level and its share of each effect.
double predict(const Mix& mix, const PerStep<double>& values) {
  double sum = values[0];
  for (const auto [step, share] : mix) sum += share * values[step];
  return sum;
}

}  // namespace

void Estimator::start(const Prior& prior, double scatter, Outliers outliers) {
  *this = {};
  prior_ = prior;
  state_ = prior.mean;
  covariance_ = prior.covariance;
  covariance_[0][0] = unknown_level;
  noise_ = Noise(scatter);
  outliers_ = outliers;
}

PerStep<double> Estimator::covariance_with(const Mix& mix) const {
  PerStep<double> sum = covariance_[0];
  for (const auto [step, share] : mix) {
    for (std::size_t j = 0; j < max_steps; ++j) sum[j] += share * covariance_[step][j];
  }
  return sum;
}

Estimator::Residual Estimator::residual(const Mix& mix, double value) const {
  double variance = predict(mix, covariance_[0]) + noise_.measurement();
  for (const auto [step, share] : mix) variance += share * predict(mix, covariance_[step]);
  return {value - predict(mix, state_), std::sqrt(variance)};
}

bool Estimator::observe(std::size_t step, const Mix& mix, double value) {
  if (++observations_ % fading_batch == 0) fade(fading_batch * tuning::fading);
  const auto [error, spread] = residual(mix, value);
  const double limit = measured(step) ? tuning::outlier_sigmas : tuning::first_outlier_sigmas;
  if (outliers_ == Outliers::are_jumps && std::abs(error) > limit * spread) {
    noise_.count_jump();
    if (!admit(step, error)) {
      last_jump_ = jumps_[step] = error;
      return false;
    }
  } else {
    distrust_past(noise_.learn(error / spread, square(spread)));
  }
  last_jump_ = jumps_[step] = 0;
  if (step == 0 || (unchecked_ == 0 && !measured(step))) unchecked_ = step;
  visits_[step] += 1;

  const PerStep<double> shared = covariance_with(mix);
  const double variance = std::max(predict(mix, shared) + noise_.measurement(), square(error / tuning::outlier_sigmas));
  for (std::size_t i = 0; i < prior_.steps; ++i) state_[i] += shared[i] * (1 / variance) * error;
  for (std::size_t first = 0; first < prior_.steps; first += column_block) {
    std::array<double, column_block> columns{};
    std::copy_n(shared.begin() + static_cast<std::ptrdiff_t>(first), column_block, columns.begin());
    for (std::size_t i = 0; i < prior_.steps; ++i) {
      const double gain = shared[i] * (1 / variance);
      for (std::size_t j = 0; j < column_block; ++j) covariance_[i][first + j] -= gain * columns[j];
    }
  }
  covariance_[0][0] += noise_.drift();
  return true;
}

bool Estimator::admit(std::size_t step, double error) {
  const double slack = tuning::outlier_sigmas * std::sqrt(noise_.measurement());
  const bool bounded = prior_.lowest[step] < 0;
  const bool possible =
      !bounded || (effect(step) + error > prior_.lowest[step] - slack && effect(step) + error < slack);
  const bool repeated = confirms(error, jumps_[step]);
  if (step > 0 && !measured(step) && (bounded ? possible : repeated)) {
    // The curve is not smooth here. The steps that have not been measured may share that, or not.
    const auto part = [&](std::size_t i) {
      return measured(i) ? 0 : std::min(prior_.covariance[i][step] / prior_.covariance[step][step], 1.0);
    };
    for (std::size_t i = 1; i < prior_.steps; ++i) {
      for (std::size_t j = 1; j < prior_.steps; ++j)
        covariance_[i][j] += square(error) * part(i) * part(j) * (i == j ? 1.25 : 1);
    }
  } else if (confirms(error, last_jump_) || (step == 0 && repeated)) {
    loosen_level(error);
  } else if (step > 0 && repeated && possible) {
    doubt_effects(step, square(error));
  } else {
    return false;
  }
  return true;
}

void Estimator::loosen_level(double spread) {
  covariance_[0][0] += square(spread);
  jumps_ = {};
  // The jump may have come before a new step was measured, and have been taken for its effect.
  if (unchecked_ > 0) doubt_effects(unchecked_, square(spread));
}

void Estimator::loosen_effects(double spread) {
  for (std::size_t i = 1; i < prior_.steps; ++i) {
    if (prior_.lowest[i] < 0) prior_.lowest[i] -= std::abs(spread);
    for (std::size_t j = 1; j < prior_.steps; ++j) covariance_[i][j] += square(spread);
  }
}

void Estimator::distrust_past(double variance) {
  if (variance == 0 || !measured(0)) return;
  // An effect is a step's mean less that of full speed, and an error of the second is common to all.
  const double common = variance / visits_[0];
  covariance_[0][0] += common;
  for (std::size_t i = 1; i < prior_.steps; ++i) {
    if (measured(i)) covariance_[i][i] += variance / visits_[i];
    covariance_[0][i] = covariance_[i][0] -= common;
    for (std::size_t j = 1; j < prior_.steps; ++j) covariance_[i][j] += common;
  }
}

void Estimator::doubt_effects(std::size_t step, double variance) {
  const double share = std::min(variance / prior_.covariance[step][step], 1.0);
  for (std::size_t i = 1; i < prior_.steps; ++i) {
    if (prior_.covariance[i][step] == 0) continue;
    for (std::size_t j = 1; j < prior_.steps; ++j) covariance_[i][j] += share * prior_.covariance[i][j];
  }
}

void Estimator::fade(double share) {
  for (std::size_t i = 1; i < prior_.steps; ++i) {
    for (std::size_t j = 1; j < prior_.steps; ++j) covariance_[i][j] += share * prior_.covariance[i][j];
  }
}

void Estimator::rebase(std::size_t first, std::size_t from, std::size_t to, double doubt) {
  const auto shift = [&](const PerStep<double>& values) {
    return (to > 0 ? values[to] : 0) - (from > 0 ? values[from] : 0);
  };
  // The shift is linear, so the covariance follows by making it first in each row and then in each column.
  for (PerStep<double>& row : covariance_) {
    for (std::size_t i = first; i < prior_.steps; ++i) row[i] += shift(row);
  }
  for (std::size_t i = first; i < prior_.steps; ++i) {
    state_[i] += shift(state_);
    jumps_[i] = 0;
    for (std::size_t j = 0; j < prior_.steps; ++j) {
      covariance_[i][j] +=
          (to > 0 ? covariance_[to][j] : 0) - (from > 0 ? covariance_[from][j] : 0) + doubt * prior_.covariance[i][j];
    }
  }
}

double Estimator::spread(std::size_t step) const {
  return step == 0 ? 0 : std::sqrt(std::max(covariance_[step][step], 0.0));
}

}  // namespace ecos::budget
