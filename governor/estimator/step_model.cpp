#include "ecos/governor/estimator/step_model.hpp"

#include <algorithm>

namespace ecos::budget {

StepModel::StepModel(const Ladder& ladder, Frequency full_speed, std::size_t base)
    : core_steps_(ladder.core_steps()), steps_(ladder.size()), full_speed_(full_speed) {
  for (std::size_t step = 0; step < core_steps_; ++step) {
    // Under turbo, the first caps can lie above the clock that the cores really reach, and change nothing.
    const double share = ladder.cap(step).value_or(full_speed) / full_speed;
    if (share > 1 - tuning::clock_noise) continue;
    most_lost_[step] = 1 - share;
    depth_[step] = -std::log(share);
  }
  for (std::size_t step = first_uncore_step; step < steps_; ++step) {
    const double share = *ladder.cap(step) / ladder.uncore_baseline();
    most_lost_[step] = std::max(1 - share, most_lost_[base]);
    depth_[step] = -std::log(share);
  }
}

Prior StepModel::progress_prior(double stalls, double neighbourhood_stalls, bool may_poll) const {
  // Stalls do not shorten with the clock, and where the neighbours saturate the memory they even absorb a longer core
  // time.
  const double sensitivity = (1 - stalls) * (1 - neighbourhood_stalls) * (may_poll ? 1 - tuning::expected_polling : 1);
  Prior prior{.steps = steps_};
  add_smooth_prior(prior, Knob::core, -sensitivity, tuning::progress_bend * (1 - sensitivity),
                   may_poll ? tuning::polling_shape : tuning::progress_shape);
  for (std::size_t step = 1; step < core_steps_; ++step) prior.lowest[step] = -depth_[step] * tuning::beyond_the_clock;
  // The uncore lengthens the stalls. Its own clock does not bound a fall in bandwidth, so a cliff is believed at once.
  add_smooth_prior(prior, Knob::uncore, -tuning::uncore_sensitivity - tuning::uncore_stall_sensitivity * stalls, 0,
                   tuning::uncore_progress_shape);
  for (std::size_t step = first_uncore_step; step < steps_; ++step) prior.lowest[step] = tuning::deepest_cliff;
  return prior;
}

Prior StepModel::power_prior() const {
  Prior prior{.steps = steps_};
  add_smooth_prior(prior, Knob::core, tuning::power_slope, 0, tuning::power_shape);
  add_smooth_prior(prior, Knob::uncore, tuning::power_slope, 0, tuning::uncore_power_shape);
  return prior;
}

void StepModel::add_smooth_prior(Prior& prior, Knob knob, double slope, double bend, const tuning::Shape& shape) const {
  const std::size_t first = knob == Knob::core ? 1 : first_uncore_step;
  const std::size_t end = knob == Knob::core ? core_steps_ : steps_;
  for (std::size_t i = first; i < end; ++i) {
    prior.mean[i] = (slope + bend * depth_[i]) * depth_[i];
    for (std::size_t j = first; j < end; ++j) {
      const auto [near, far] = std::minmax(depth_[i], depth_[j]);
      // A random slope, an integrated random walk, a random walk, and each step's own scatter.
      prior.covariance[i][j] = shape.slope * shape.slope * near * far +
                               shape.bend * shape.bend * near * near * (3 * far - near) / 6 +
                               shape.fall * shape.fall * near + (i == j ? shape.step * shape.step : 0);
    }
  }
}

}  // namespace ecos::budget
