#include "ecos/governor/budget/rhythm.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

/// Any one of these makes a thread restless; half of the first two keeps it so.
constexpr double most_unrest = 0.12;
constexpr double most_leaps = 0.14;
constexpr double most_upsets = 3.3;
/// It stays restless for this many samples, unless it is calm for the shorter run.
constexpr std::int64_t restless_spell = 512;
constexpr std::int64_t calm_run = 32;
constexpr double calm_change = 0.04;

}  // namespace

void Rhythm::observe(const Signature& now, double clock) {
  const Signature before = std::exchange(last_, now);
  const double clock_change = clock - std::exchange(clock_, clock);
  if (++samples_ == 1) return;
  const double rate_change = now.rate - before.rate;
  const double explained = std::clamp(rate_change, std::min(clock_change, 0.0), std::max(clock_change, 0.0));
  // Misses and stalls are noisier than the rate, and count for less.
  take_change(std::max({std::abs(rate_change - explained), std::abs(now.misses - before.misses) / 3,
                        (std::abs(now.stalls - before.stalls) - std::abs(clock_change)) / 3}));

  const double strictness = restless() ? 0.5 : 1;
  if (samples_ > 8 &&
      (unrest_ > strictness * most_unrest || leaps_ > strictness * most_leaps || upsets_ > most_upsets)) {
    restless_for_ = restless_spell;
    upsets_ = 0;
  }
  restless_for_ = std::max<std::int64_t>(restless_for_ - 1, 0);
}

void Rhythm::take_change(double change) {
  const auto memory = static_cast<double>(std::min<std::int64_t>(samples_ + 6, 32));
  unrest_ += (std::min(change, 0.5) - unrest_) / memory;
  // Steps of equal size up and down settle on the median.
  jitter_ = std::clamp(jitter_ * (1 + (change > jitter_ ? 1.5 : -1.5) / memory), 1e-3, 0.1);
  leaps_ += ((change > 3 * jitter_ + 0.02 ? 1 : 0) - leaps_) / 64;
  upsets_ *= 1 - 1.0 / 64;
  calm_ = change < calm_change ? calm_ + 1 : 0;
  if (calm_ < calm_run) return;
  unrest_ = std::min(unrest_, jitter_);
  leaps_ = std::min(leaps_, most_leaps / 3);
  restless_for_ = 0;
}

}  // namespace ecos::budget
