#include "ecos/governor/estimator/response.hpp"

#include <algorithm>

namespace ecos::budget {

double Response::loss(std::size_t step) const {
  return std::clamp(1 - std::exp(progress.effect(step)), 0.0, caps_uncore(step) ? 1 : clock.most_lost(step));
}

bool Response::follows_clock() const {
  for (std::size_t step = 1; step < first_uncore_step; ++step) {
    if (progress.measured(step)) return loss(step) > tuning::follows_clock * clock.most_lost(step);
  }
  return false;
}

Estimates Response::estimates(const Circumstances& circumstances, bool core_open, std::size_t uncore_end) const {
  Estimates all{};
  all[0].tried = true;
  bool tried = false;
  for (std::size_t step = clock.steps() - 1; step > 0; --step) {
    tried = progress.measured(step) || (tried && step + 1 != first_uncore_step);
    const double most = clock.most_lost(step);
    const bool open = most > 0 && (caps_uncore(step) ? step < uncore_end : core_open);
    const double measured_bound =
        caps_uncore(step) ? 1 - std::exp(tuning::deepest_cliff) : most * tuning::beyond_the_clock;
    const double bound = progress.measured(step) ? measured_bound : most;
    const double spread = progress.spread(step);
    // No cap speeds work up. Where one seems to, threads poll for a slower one, whose loss that must not offset.
    const double expected = std::max(1 - std::exp(progress.effect(step)), -spread) + circumstances.extra_loss * most;
    const double margin = std::max(tuning::caution * spread, tuning::risk_sigmas * spread - tuning::tolerated_overrun);
    // Without a meter the prior stands in for the power, and no trial could lessen its doubt.
    const double power_spread = metered() ? power.spread(step) : 0;
    all[step] = {.tried = open && tried,
                 .open = open,
                 .loss = std::clamp(expected, 0.0, bound),
                 .loss_spread = spread,
                 .price = std::clamp(expected + margin, 0.0, bound),
                 .risk = circumstances.exit_rate * most,
                 .power = 1 + circumstances.socket_share * (std::exp(power.effect(step)) - 1),
                 .power_spread = circumstances.socket_share * power_spread};
  }
  return all;
}

}  // namespace ecos::budget
