#include "ecos/governor/power/node_power.hpp"

#include <algorithm>

#include "ecos/governor/tuning.hpp"

namespace ecos {

NodePower::NodePower(const Topology& topology, std::optional<Power> platform) {
  for (const Core& core : topology.cores) {
    if (std::ranges::count(sockets_, core.socket) == 0) sockets_.push_back(core.socket);
  }
  rest_ = platform.value_or(tuning::usual_platform_per_socket * static_cast<double>(sockets_.size()));
}

std::optional<NodePower::Reading> NodePower::read(const Sample& sample) {
  const bool metered = std::ranges::all_of(sockets_, [&](std::size_t i) { return believable(sample.socket_power[i]); });
  if (!metered) return believable(sample.node_power) ? std::optional(Reading{*sample.node_power, false}) : std::nullopt;
  Power parts = sample.gpu_power;
  for (const std::size_t socket : sockets_) parts += *sample.socket_power[socket];
  if (believable(sample.node_power)) {
    comparisons_ = std::min(comparisons_ + 1, tuning::platform_memory);
    rest_ += (*sample.node_power - parts - rest_) / comparisons_;
  }
  return Reading{parts + std::max(rest_, Power())};
}

}  // namespace ecos
