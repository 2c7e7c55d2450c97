#pragma once

#include <span>
#include <string>
#include <vector>

#include "ecos/sim/score/replay.hpp"

// The scenes that the scorecard builds from a set of curves. They point into the curves.
namespace ecos::sim {

struct Case {
  std::string name;
  Scene scene;
};

/// All cores on one curve, each at its own pace.
Scene steady_scene(const Curve& curve);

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

/// One way in which real programs are unlike a steady curve.
struct Hazard {
  std::string name;
  std::vector<Case> cases;
};

std::vector<Hazard> build_hazards(std::span<const Curve> curves);

}  // namespace ecos::sim
