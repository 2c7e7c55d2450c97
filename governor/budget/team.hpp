#pragma once

#include <bitset>
#include <cstdint>
#include <span>

#include "ecos/governor/budget/phase.hpp"

namespace ecos::budget {

using SocketSet = std::bitset<64>;

/// A socket in the present sample.
struct SocketState {
  std::optional<Power> power;
  /// Over its threads that are in a phase.
  double depth_sum = 0;
  double threads = 0;
};

/// A phase with the threads that are in it now: gathers their samples into trials.
class Team {
 public:
  /// What the members add up to in one sample.
  struct Roll {
    double members = 0;
    double joined = 0;
    double left = 0;
    /// The slowest rung among the members, and the sums over those that ran on it.
    std::size_t rung = 0;
    double measured = 0;
    Signature signature_sum;
    Frequency clock_sum;
    bool cap_ignored = false;
    SocketSet sockets;
  };

  /// The weight of a sample within its trial. Tapered ends make a long trial blind to where in the program's rhythm
  /// it starts and stops.
  double taper(std::int64_t index) const;
  bool trial_starts(std::int64_t index) const { return index % phase.trial_length() == 0; }
  bool trial_ends(std::int64_t index) const { return trial_starts(index + 1); }
  /// Takes in the roll's sample, and lets the phase learn if that ends a trial.
  void measure(std::int64_t index, std::span<const SocketState> sockets);

  std::uint64_t job = 0;
  std::size_t ladder = 0;
  /// Tells this phase from earlier ones in the same place; zero while the place is free.
  std::uint64_t id = 0;
  std::int64_t last_used = 0;
  /// Its members in the last sample.
  double size = 0;
  Phase phase;
  Roll roll;
  Means means;
  /// The mean rate in the trial that this sample ended, if it ended one.
  std::optional<double> trial_rate;
  /// What the sample costs each measured member.
  double charge = 0;
  Phase::Effect effect;
  /// The power of the phase's sockets at last sight.
  std::optional<Power> power;
  double socket_count = 1;

 private:
  Position position() const;

  SocketSet sockets_;
  std::size_t previous_rung_ = 0;
  double power_sum_ = 0;
  double power_weight_ = 0;
};

}  // namespace ecos::budget
