#pragma once

#include "ecos/sim/score/replayed_nodes.hpp"

namespace ecos::sim {

enum class Contender : std::uint8_t { budget, threshold, fixed, stall_clock, cuttlefish, ear, geopm, survey };
inline constexpr Names<Contender, 8> contender_names{
    {"budget", "threshold", "fixed", "stall-clock", "cuttlefish", "ear", "geopm", "survey"}};

struct ReplaySettings {
  Contender policy = Contender::budget;
  Instruments instruments;
  double max_slowdown = 0.03;
  std::optional<Frequency> fixed_cap;
  std::uint64_t seed = 1;
  /// The peers may learn beforehand from those of these that have the scene's CPU and clocks, but for its own.
  std::span<const Curve> known;
};

struct Outcome {
  Truth truth;
  /// The governor's own estimates, if it makes any.
  std::optional<double> estimated_slowdown;
  std::optional<double> estimated_saving;
  /// Changes of a core's cap, per core and sample.
  double transitions = 0;
  std::optional<PerBudget<double>> surveyed_saving;
};

/// Runs the scene through the daemon's own governor.
Outcome replay(const Scene& scene, const ReplaySettings& settings);

/// What an oracle saves that knows the scene, free of noise, and holds all CPUs at the best core clock within the
/// budget.
double best_single_clock_saving(Scene scene, double max_slowdown);

}  // namespace ecos::sim
