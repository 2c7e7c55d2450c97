#include "ecos/governor/power/limiter.hpp"

#include <algorithm>

#include "ecos/governor/tuning.hpp"

namespace ecos {

PowerLimiter::PowerLimiter(const Topology& topology, std::span<const ClockDomain> domains,
                           std::optional<Power> platform)
    : meter_(topology, platform), shares_(domains), caps_(domains.size()) {}

PowerLimitState PowerLimiter::restrict(const PolicyInput& input, std::span<const CapInForce> in_force,
                                       std::optional<Power> limit, std::span<Cap> caps, std::span<Reason> reasons) {
  const std::optional<NodePower::Reading> reading = meter_.read(input.sample);
  unmetered_ = reading ? 0 : std::min(unmetered_ + 1, tuning::meter_patience);
  PowerLimitState state{.power = reading ? std::optional(reading->power) : std::nullopt};
  if (!limit || unmetered_ == tuning::meter_patience) {
    if (binding_) release();
    if (unmetered_ == tuning::meter_patience) state.grip = LimitGrip::no_meter;
    return state;
  }

  shares_.observe(input, in_force, binding_);
  if (reading) {
    const bool over = at_floor_ && reading->power > *limit * (1 + tuning::limit_tolerance);
    over_ = over ? std::min(over_ + 1, tuning::floor_patience) : 0;
    if (const double gain = gain_for(*reading); gain > 0)
      steer(input, std::log(reading->power / (*limit * tuning::limit_aim)), gain, caps);
  }
  state.grip = binding_ ? LimitGrip::binding : LimitGrip::slack;
  if (over_ == tuning::floor_patience) state.grip = LimitGrip::unreachable;

  for (std::size_t domain = 0; domain < caps.size() && binding_; ++domain) {
    const bool lower = caps_[domain] && (!caps[domain] || caps_[domain] < caps[domain]);
    if (lower) caps[domain] = caps_[domain];
    if (lower || reasons[domain] == Reason::idle) reasons[domain] = Reason::power_limit;
  }
  return state;
}

/// Zero while the last caps are on their way: the power does not show them yet.
double PowerLimiter::gain_for(const NodePower::Reading& reading) {
  waited_ = binding_ && !shares_.arrived() ? std::min(waited_ + 1, tuning::most_repeats) : 0;
  if (waited_ > 0 && waited_ < tuning::most_repeats) return 0;
  if (!reading.prompt) return tuning::slow_limit_gain;
  return shares_.counted() && waited_ == 0 ? tuning::limit_gain : tuning::blind_limit_gain;
}

void PowerLimiter::steer(const PolicyInput& input, double error, double gain, std::span<const Cap> others) {
  if (!binding_ && error <= tuning::limit_deadband) return;
  if (!std::exchange(binding_, true)) depth_ = shares_.depth_in_force();
  // It starts from the depth that was really in force, so neither coarse steps nor the floor can wind it up.
  depth_ += gain * (error + shares_.depth_in_force() - depth_);
  if (depth_ <= 0) {
    release();
    return;
  }
  const double wanted = depth_ + owed_;
  const bool close = std::abs(wanted - shares_.depth_of(caps_, others)) < tuning::limit_deadband;
  if (close && input.sample.index % tuning::resharing_period != 0) return;
  at_floor_ = shares_.share_out(wanted, input.domains, others, caps_);
  // Where no setting comes close, time is shared between two.
  owed_ = wanted - shares_.depth_of(caps_, others);
  if (at_floor_ || std::abs(owed_) < tuning::limit_deadband) owed_ = 0;
}

void PowerLimiter::release() {
  std::ranges::fill(caps_, std::nullopt);
  binding_ = at_floor_ = false;
  depth_ = owed_ = 0;
  over_ = 0;
}

}  // namespace ecos
