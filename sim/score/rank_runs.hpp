#pragma once

#include <span>

#include "ecos/sim/score/curves.hpp"

namespace ecos::sim {

/// A measured MPI run, split into each rank's work and its polling. docs/contributors/scorecard.md gives the method.
struct RankRun {
  struct Rank {
    /// The rank's time without its polling, at each clock. The power is the whole run's.
    Curve work;
    /// That time's share of the run at the fastest clock.
    double load = 1;
    double flops_per_instruction = 0;
  };

  std::string name;
  std::size_t sockets = 1;
  std::vector<Rank> ranks;
};

/// Each run takes its power and memory traffic from the curve of the same name.
Result<std::vector<RankRun>> parse_rank_runs(std::string_view text, const std::string& name,
                                             std::span<const Curve> curves);
Result<std::vector<RankRun>> load_rank_runs(const std::string& path, std::span<const Curve> curves);

}  // namespace ecos::sim
