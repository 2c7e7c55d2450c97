#pragma once

#include <vector>

#include "ecos/governor/phases/phase.hpp"
#include "ecos/governor/policy.hpp"

namespace ecos::budget {

/// The sockets' power in the present sample, and what is known about its causes. A meter sees all of a socket's caps
/// at once, every job's included, so each thread is taken to account for an equal share of it.
class Sockets {
 public:
  /// Without `platform`, the node's power beyond the sockets comes from its meter.
  Sockets(std::size_t count, std::optional<Power> platform);

  void start_sample(const Sample& sample);
  void add_thread(std::size_t socket, std::size_t step) {
    sockets_[socket].threads += 1;
    sockets_[socket].steps[step] += 1;
  }

  /// A running thread's share; zero without a reading.
  Power thread_power(std::size_t socket) const {
    return sockets_[socket].power.value_or(Power()) / std::max(sockets_[socket].threads, 1.0);
  }

  /// Adds the sample to what the phase is metering, and tells it its sockets' share of the node's power.
  void meter(Phase& phase, double weight) const;

  /// What caps did to a thread: the share of time lost, and the effect on power (log), if that is known.
  void add_effect(std::size_t socket, double loss, std::optional<double> power_effect) {
    sockets_[socket].loss_sum += loss;
    sockets_[socket].power_effect_sum += power_effect.value_or(0);
    sockets_[socket].effect_unknown = sockets_[socket].effect_unknown || !power_effect;
  }
  void write_effects(Effects& effects) const;

 private:
  struct Socket {
    std::optional<Power> power;
    /// Running threads: all, and by step.
    double threads = 0;
    PerStep<double> steps{};
    double loss_sum = 0;
    double power_effect_sum = 0;
    bool effect_unknown = false;
  };

  std::vector<Socket> sockets_;
  bool platform_given_;
  Power platform_per_socket_;
  Power gpus_per_socket_;
};

}  // namespace ecos::budget
