#pragma once

#include <algorithm>
#include <vector>

namespace ecos::criteria {

/// What kernels add up to: watts and charged cores.
struct Load {
  double power = 0;
  double cores = 0;

  Load operator+(Load other) const { return {power + other.power, cores + other.cores}; }
  auto operator<=>(const Load&) const = default;
};

/// The lower left convex hull of the loads that some kernels can come to, by rising power. The score is concave and
/// rises with both parts of a load, so over all those loads it is least at one of these.
using Frontier = std::vector<Load>;

inline Frontier frontier_of(std::vector<Load> loads) {
  std::ranges::sort(loads);
  Frontier hull;
  for (const Load& next : loads) {
    if (!hull.empty() && next.cores >= hull.back().cores) continue;
    while (hull.size() >= 2) {
      const Load& a = hull[hull.size() - 2];
      const Load& b = hull.back();
      if ((b.power - a.power) * (next.cores - a.cores) > (b.cores - a.cores) * (next.power - a.power)) break;
      hull.pop_back();
    }
    hull.push_back(next);
  }
  return hull;
}

inline Frontier sum_of(const Frontier& first, const Frontier& second) {
  std::vector<Load> loads;
  for (const Load& a : first) {
    for (const Load& b : second) loads.push_back(a + b);
  }
  return frontier_of(std::move(loads));
}

}  // namespace ecos::criteria
