#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ecos/sim/model/machine.hpp"
#include "ecos/sim/model/workload.hpp"

namespace ecos::sim {

inline constexpr double bytes_per_miss = 64;

/// What one hardware thread is doing.
struct ThreadLoad {
  /// Null while it idles.
  const WorkloadPhase* phase = nullptr;
  Frequency clock;
  /// How many threads of its core are busy.
  std::size_t sharing = 1;
  /// Only for a rank in lockstep: the share of its time in which it polls, for other ranks and for the network.
  std::optional<double> at_barrier;
  /// The same for all threads of a memory domain. Nothing means the fastest.
  std::optional<Frequency> uncore;
};

/// Event counts, or their rates per second.
struct Activity {
  /// The program's own instructions, without those of polling.
  double work = 0;
  double instructions = 0;
  double cycles = 0;
  double stall_cycles = 0;
  double misses = 0;
  double busy = 0;
  /// Done whether or not the machine has an event that counts them.
  double flops = 0;

  Activity plus(const Activity& rate, Seconds time) const;
};

struct DomainRates {
  std::vector<Activity> threads;
  /// The memory domain's share of its socket.
  Power package;
  Power dram;
};

/// The steady state of the threads of one memory domain. An instruction takes its core time, which follows the clock;
/// the latency of its misses, which does not; and a queueing delay per miss that grows as the bandwidth saturates.
DomainRates solve(const Machine& machine, std::span<const ThreadLoad> loads);

}  // namespace ecos::sim
