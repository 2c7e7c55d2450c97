#pragma once

#include <span>
#include <string>
#include <vector>

#include "ecos/sim/score/rank_runs.hpp"
#include "ecos/sim/score/scene.hpp"

// The scenes that the scorecard builds from a set of curves.
namespace ecos::sim {

/// All cores on one curve, each at its own pace.
Scene steady_scene(const Curve& curve);
/// All cores in lockstep through these stages.
Scene lockstep_scene(std::vector<Stage> stages, std::optional<Polling> polling = std::nullopt);
/// Up to twelve curves that tempt a governor, from the least clock-sensitive to the most.
std::vector<const Curve*> tempting_curves(std::span<const Curve> curves);

/// The kernels of one run in sequence.
struct Application {
  std::string name;
  std::vector<const Curve*> kernels;
  /// The kernels added up.
  Curve whole;

  /// An hour of it.
  Scene scene(Seconds interval) const;
};

/// Runs with five or more kernels. A curve named RUN-KERNEL belongs to RUN, unless it is RUN-WholeRun.
std::vector<Application> find_applications(std::span<const Curve> curves);

/// Ways in which real programs and nodes are unlike a steady curve.
std::vector<Family> build_hazards(std::span<const Curve> curves);

/// MPI jobs whose ranks poll: for the network, for heavier ranks, and for other nodes.
std::vector<Family> build_polling_jobs(std::span<const Curve> curves);
/// A measured run, with a core for each rank.
Scene scene_of(const RankRun& run);

/// How a program's rate changes from sample to sample, relative to its mean.
struct RateTrace {
  std::string name;
  std::vector<double> rates;
};

/// Rates with the kinds of unsteadiness that real programs have.
std::vector<RateTrace> model_traces();
/// A family for each trace, in which the tempting curves follow it.
std::vector<Family> build_unsteady_jobs(std::span<const Curve> curves, std::span<const RateTrace> traces);

}  // namespace ecos::sim
