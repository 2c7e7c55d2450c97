#include "ecos/governor/phases/steadiness.hpp"

#include <algorithm>
#include <cmath>

namespace ecos::budget {

void Steadiness::observe(const Signature& now) {
  samples_ = std::min(samples_ + 1, tuning::change_memory);
  const double rate = std::log(now.rate);
  const double error = rate - mean_;
  mean_ += error / samples_;
  variance_ += (error * (rate - mean_) - variance_) / samples_;

  if (samples_ > 1) {
    // A change of clock explains a change of rate up to its own size.
    const double change = now.rate / last_.rate;
    const auto [least, most] = std::minmax({now.clock / last_.clock, 1.0});
    const bool jump = change < least * (1 - tuning::rate_jump) || change > most * (1 + tuning::rate_jump);
    jumps_ += ((jump ? 1 : 0) - jumps_) / std::max(samples_, tuning::least_change_memory);
    // In long windows no phase is followed sample by sample, so the changes have to be seen here.
    if (!steady_ && !now.misses_like(last_)) count_change();
  }
  last_ = now;
  changes_ *= 1 - 1 / tuning::change_memory;

  const double unrest = std::max(changes_ / tuning::most_changes, jumps_ / tuning::most_jumps);
  if (++spell_ < least_spell_ && !steady_) return;
  if (steady_ ? unrest <= 1 : unrest >= tuning::calming) return;
  steady_ = !steady_;
  spell_ = 0;
  if (!steady_ && changes_ > tuning::most_changes)
    least_spell_ = std::min(2 * least_spell_, tuning::longest_unsteady_spell);
}

double Steadiness::scatter() const { return std::sqrt(variance_); }

}  // namespace ecos::budget
