#include "ecos/governor/estimator/sockets.hpp"

#include <algorithm>

namespace ecos::budget {

Sockets::Sockets(std::size_t count, std::optional<Power> platform)
    : sockets_(count),
      platform_given_(platform.has_value()),
      platform_per_socket_(platform ? *platform / static_cast<double>(count) : tuning::usual_platform_per_socket) {}

void Sockets::start_sample(const Sample& sample) {
  std::optional<Power> rest = believable(sample.node_power) && !platform_given_ ? sample.node_power : std::nullopt;
  for (std::size_t socket = 0; socket < sockets_.size(); ++socket) {
    const std::optional<Power> power =
        believable(sample.socket_power[socket]) ? sample.socket_power[socket] : std::nullopt;
    sockets_[socket] = {power};
    rest = rest && power ? std::optional(*rest - *power) : std::nullopt;
  }
  gpus_per_socket_ = sample.gpu_power / static_cast<double>(sockets_.size());
  if (!rest) return;
  const Power seen = std::max(*rest - sample.gpu_power, Power()) / static_cast<double>(sockets_.size());
  platform_per_socket_ += (seen - platform_per_socket_) / tuning::platform_memory;
}

void Sockets::meter(Phase& phase, double weight) const {
  Power power;
  double count = 0;
  double threads = 0;
  bool metered = true;
  PerStep<double> steps{};
  for (std::size_t i = 0; i < std::min(sockets_.size(), phase.window.sockets.size()); ++i) {
    if (!phase.window.sockets[i]) continue;
    const Socket& socket = sockets_[i];
    metered = metered && socket.power;
    power += socket.power.value_or(tuning::usual_socket_power);
    count += 1;
    threads += socket.threads;
    for (std::size_t step = 0; step < max_steps; ++step) steps[step] += socket.steps[step];
  }
  if (threads == 0) return;
  phase.circumstances.socket_share = power / (power + (platform_per_socket_ + gpus_per_socket_) * count);
  if (!metered) return;

  const Position& position = phase.window.position;
  const double late = std::min(position.lateness * phase.window.members, steps[position.step]);
  steps[position.step] -= late;
  steps[position.from] += late;
  phase.metering.weight += weight;
  phase.metering.power += power * (weight / count);
  const double scale = weight / threads;
  for (std::size_t step = 0; step < max_steps; ++step) phase.metering.steps[step] += scale * steps[step];
}

void Sockets::write_effects(Effects& effects) const {
  for (std::size_t i = 0; i < sockets_.size(); ++i) {
    const Socket& socket = sockets_[i];
    const double threads = std::max(socket.threads, 1.0);
    effects.uncapped_energy_ratio[i] = (1 - socket.loss_sum / threads) * std::exp(-socket.power_effect_sum / threads);
    if (socket.effect_unknown) effects.uncapped_energy_ratio[i].reset();
  }
}

}  // namespace ecos::budget
