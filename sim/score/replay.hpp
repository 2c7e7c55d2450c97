#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/sim/score/curves.hpp"

namespace ecos::sim {

enum class Contender : std::uint8_t { budget, threshold, fixed, stall_clock, cuttlefish };
inline constexpr Names<Contender, 5> contender_names{{"budget", "threshold", "fixed", "stall-clock", "cuttlefish"}};

struct ReplaySettings {
  Contender policy = Contender::budget;
  Stalls stalls = Stalls::tight;
  double max_slowdown = 0.03;
  std::optional<Frequency> fixed_cap;
  std::uint64_t seed = 1;
  bool metered = true;
};

/// A stretch of a program. Without a curve the threads spin.
struct Stage {
  const Curve* curve = nullptr;
  /// In uncapped time.
  Seconds length{1e18};
  /// Only the stages that count are in the outcome.
  bool counts = true;
};

/// Threads that run a program in lockstep: the slowest sets the pace, and the others wait for it.
struct Gang {
  /// The same CPUs on every node.
  CpuSet cpus;
  /// Repeated for as long as the replay lasts.
  std::vector<Stage> stages;
  bool spins_while_waiting = false;
};

/// Nodes of two sockets of four cores, each with a governor of its own. All curves must have the same clocks.
struct Scene {
  std::vector<Gang> gangs;
  std::size_t nodes = 1;
  /// Whether the governors are told the number of nodes, as Slurm tells them.
  bool size_known = true;
  std::size_t threads_per_core = 1;
  std::int64_t samples = 600;
  Seconds interval{1};
  /// Times the standard noise.
  double noise = 1;
  /// Each stage's length varies by up to this share.
  double stage_jitter = 0;
};

/// Against the same work with the same noise, uncapped.
struct Outcome {
  /// Over all gangs, and of the one that suffers most.
  double slowdown = 0;
  double worst_slowdown = 0;
  double saving = 0;
  /// The governor's own estimates, if it makes any.
  std::optional<double> estimated_slowdown;
  std::optional<double> estimated_saving;
  /// Changes of a core's cap, per core and sample.
  double transitions = 0;
};

/// Runs the scene through the daemon's own governor, which sees nothing but samples.
Outcome replay(const Scene& scene, const ReplaySettings& settings);

}  // namespace ecos::sim
