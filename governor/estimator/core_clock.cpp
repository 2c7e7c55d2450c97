#include "ecos/governor/estimator/core_clock.hpp"

#include <algorithm>

namespace ecos::budget {

CoreClock::CoreClock(const Ladder& ladder, Frequency full_speed) : steps_(ladder.size()), full_speed_(full_speed) {
  for (std::size_t step = 0; step < steps_; ++step) {
    // Under turbo, the first caps can lie above the clock that the cores really reach, and change nothing.
    const double share = ladder.cap(step).value_or(full_speed) / full_speed;
    if (share > 1 - tuning::clock_noise) continue;
    most_lost_[step] = 1 - share;
    depth_[step] = -std::log(share);
  }
}

Prior CoreClock::progress_prior(double stalls, double neighbourhood_stalls, bool may_poll) const {
  // Stalls do not shorten with the clock, and where the neighbours saturate the memory they even absorb a longer core
  // time.
  const double sensitivity = (1 - stalls) * (1 - neighbourhood_stalls) * (may_poll ? 1 - tuning::expected_polling : 1);
  Prior prior = smooth_prior(-sensitivity, tuning::progress_bend * (1 - sensitivity),
                             may_poll ? tuning::polling_shape : tuning::progress_shape);
  for (std::size_t step = 1; step < steps_; ++step) prior.lowest[step] = -depth_[step] * tuning::beyond_the_clock;
  return prior;
}

Prior CoreClock::power_prior() const { return smooth_prior(tuning::power_slope, 0, tuning::power_shape); }

Prior CoreClock::smooth_prior(double slope, double bend, const tuning::Shape& shape) const {
  Prior prior{.steps = steps_};
  for (std::size_t i = 1; i < steps_; ++i) {
    prior.mean[i] = (slope + bend * depth_[i]) * depth_[i];
    for (std::size_t j = 1; j < steps_; ++j) {
      const auto [near, far] = std::minmax(depth_[i], depth_[j]);
      // A random slope, an integrated random walk, a random walk, and each step's own scatter.
      prior.covariance[i][j] = shape.slope * shape.slope * near * far +
                               shape.bend * shape.bend * near * near * (3 * far - near) / 6 +
                               shape.fall * shape.fall * near + (i == j ? shape.step * shape.step : 0);
    }
  }
  return prior;
}

}  // namespace ecos::budget
