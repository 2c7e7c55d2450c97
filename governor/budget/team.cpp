#include "ecos/governor/budget/team.hpp"

#include <algorithm>
#include <numbers>

namespace ecos::budget {

double Team::taper(std::int64_t index) const {
  const auto length = static_cast<double>(phase.trial_length());
  const double wave = std::sin(std::numbers::pi * (static_cast<double>(index % phase.trial_length()) + 0.5) / length);
  return wave * wave;
}

/// A new cap takes effect some way into the sample. The measured clock tells how far, but only roughly: the
/// caps are written one by one, and the meters are not read at the same instant as the counters.
Position Team::position() const {
  if (phase.mixed()) return {phase.rung(), phase.rung(), 0};
  const Frequency now = phase.clock_at(roll.rung);
  const Frequency before = phase.clock_at(previous_rung_);
  if (std::abs(before / now - 1) < 0.03) return {roll.rung, roll.rung, 0};
  const double blend = std::clamp((roll.clock_sum / roll.measured - now) / (before - now), 0.0, 1.0);
  return {roll.rung, previous_rung_, blend, blend / 2};
}

void Team::measure(std::int64_t index, std::span<const SocketState> sockets) {
  power = Power();
  double depth_sum = 0;
  double threads = 0;
  for (std::size_t socket = 0; socket < std::min(sockets.size(), roll.sockets.size()); ++socket) {
    if (!roll.sockets[socket]) continue;
    power = power && sockets[socket].power ? std::optional(*power + *sockets[socket].power) : std::nullopt;
    depth_sum += sockets[socket].depth_sum;
    threads += sockets[socket].threads;
  }
  if (power <= Power()) power.reset();
  socket_count = static_cast<double>(roll.sockets.count());
  if (std::exchange(sockets_, roll.sockets) != roll.sockets) phase.loosen_power_level();
  if (trial_starts(index)) power_sum_ = power_weight_ = 0;
  if (power) {
    const double weight = phase.mixed() ? taper(index) : 1;
    power_sum_ += weight * power->si();
    power_weight_ += weight;
  }

  if (roll.joined > 0) phase.loosen_rate_level(roll.joined / roll.members);
  if (!phase.mixed() && roll.members + roll.left > 0) phase.count_exits(roll.left / (roll.members + roll.left));
  trial_rate.reset();
  charge = phase.price(phase.mixed() ? phase.rung() : roll.rung);
  if (roll.measured == 0) return;

  Trial trial{.position = position()};
  const bool settled = std::exchange(previous_rung_, roll.rung) == roll.rung;
  if (roll.cap_ignored && settled) return;
  trial.signature = {roll.signature_sum.rate / roll.measured, roll.signature_sum.misses / roll.measured,
                     roll.signature_sum.stalls / roll.measured};
  if (power_weight_ > 0) trial.power = std::log(power_sum_ / power_weight_);
  // A socket's power answers to all its caps, other phases' too.
  const bool alone = threads == roll.measured || phase.mixed();
  trial.power_position = alone ? trial.position : phase.position_at(depth_sum / threads);
  trial_rate = trial.signature.rate;

  const auto length = static_cast<double>(phase.trial_length());
  // The earlier samples of a long trial have been paid for at the old price.
  charge = phase.learn(trial) * length - charge * (length - 1);
}

}  // namespace ecos::budget
