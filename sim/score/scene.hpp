#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/sim/score/curves.hpp"

// What the scorecard replays: programs built from curves, on nodes with given faults. Scenes point into the curves.
namespace ecos::sim {

/// As LULESH's ranks count them on Intel.
inline constexpr double usual_flops_per_instruction = 0.7;

/// What one thread does in a stage.
struct Task {
  /// Without a curve the thread only spins.
  const Curve* curve = nullptr;
  /// The share of the stage's working time that the thread needs at full speed.
  double load = 1;
  double flops_per_instruction = usual_flops_per_instruction;
};

/// A stretch of a program.
struct Stage {
  /// Dealt out in turn to the gang's threads, node after node.
  std::vector<Task> tasks;
  /// In uncapped time.
  Seconds length{1e18};
  /// Only the stages that count are in the outcome.
  bool counts = true;
  /// The share of uncapped time in which all wait for the network, which no clock shortens.
  double network = 0;
  /// Scales all counts of work, so that the program's rate is unsteady.
  double rate = 1;
};

/// A stage in which all threads do the same.
inline Stage stage_of(const Curve* curve, Seconds length = Seconds(1e18)) { return {{{curve}}, length}; }

/// The loop in which a rank waits.
struct Polling {
  /// The lone light rank of the measured Sapphire Rapids run implies about this: with less, it would need fewer cycles
  /// for its work at a higher clock.
  double instructions_per_cycle = 2.5;
  double flops_per_instruction = 0;
};

/// Threads that run a program in lockstep: the slowest sets the pace, and the others wait for it.
struct Gang {
  /// The same CPUs on every node.
  CpuSet cpus;
  /// Repeated for as long as the replay lasts.
  std::vector<Stage> stages;
  /// Without this the threads sleep while they wait.
  std::optional<Polling> polling;
};

/// One wrong reading of all meters.
struct FalseReading {
  std::int64_t sample = 0;
  double error = 0;
};

/// Like nodes, each with a governor of its own. All curves must have the same clocks.
struct Scene {
  std::vector<Gang> gangs;
  std::size_t nodes = 1;
  /// Whether the governors are told that all is one job, and how many nodes it has. Without that they must allow for
  /// any.
  bool under_slurm = false;
  std::size_t sockets = 2;
  std::size_t cores_per_socket = 4;
  std::size_t threads_per_core = 1;
  std::int64_t samples = 600;
  Seconds interval{1};
  /// Times the standard noise.
  double noise = 1;
  /// Each stage's length varies by up to this share.
  double stage_jitter = 0;
  /// Whether each gang starts at a random stage.
  bool random_start = false;
  /// In samples.
  double cap_delay = 0;
  /// The CPUs offer clocks above the curves' fastest, which busy cores never reach.
  bool turbo = false;
  std::optional<FalseReading> false_reading;
};

struct Case {
  std::string name;
  Scene scene;
};

/// Cases that make one row of the scorecard.
struct Family {
  std::string name;
  std::vector<Case> cases;
};

/// Adds a case to the family of this name, which is made if it is new.
void add_case(std::vector<Family>& families, const std::string& family, std::string name, Scene scene);

}  // namespace ecos::sim
