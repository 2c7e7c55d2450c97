#include "ecos/sim/score/uncore.hpp"

#include <algorithm>
#include <array>

namespace ecos::sim {
namespace {

// These follow LULESH on an Ice Lake by uncore clock (Afzal, Hager and Wellein, doi:10.5281/zenodo.14056332).
constexpr Frequency fastest_uncore = megahertz(2200);
constexpr Frequency uncore_step = megahertz(200);
/// Watts saved by each step, on a socket that draws at least `least_socket_power`. They hardly depend on the load.
constexpr std::array<double, 7> watts_saved{0, 14, 22, 29, 34, 39, 43};
constexpr Power least_socket_power = watts(120);
/// The share of time that follows the uncore: in any code, and for each share of stalls.
constexpr double cache_share = 0.08;
constexpr double stall_share = 0.28;
/// Below this share of its clock the uncore bounds the bandwidth, as for HPCCG on a Haswell (Kumar and others, SC21).
constexpr double saturating_share = 0.64;

}  // namespace

void model_uncore(Curve& curve) {
  if (!curve.uncore.empty()) return;
  const double stalls = curve.stall_ratio(0, Stalls::tight);
  const double sockets = std::min(curve.sockets, curve.points.front().power() / least_socket_power);
  for (const double saved : watts_saved) {
    const Frequency clock = fastest_uncore - uncore_step * static_cast<double>(curve.uncore.size());
    const double period = fastest_uncore / clock;
    const double slowness =
        std::max(1 + (cache_share + stall_share * stalls) * (period - 1), stalls * saturating_share * period);
    curve.uncore.push_back({.clock = clock, .slowness = slowness, .saved = watts(saved * sockets)});
  }
}

/// A fall is sudden as far as it exceeds twice the median one.
std::vector<Power> sudden_falls(const Curve& curve) {
  std::vector<Power> sums{Power()};
  if (curve.points.size() < 2) return sums;
  std::vector<Power> falls;
  for (std::size_t i = 1; i < curve.points.size(); ++i)
    falls.push_back(curve.points[i - 1].power() - curve.points[i].power());
  std::vector<Power> sorted = falls;
  std::ranges::sort(sorted);
  const Power usual = std::max(sorted[sorted.size() / 2], Power()) * 2;
  for (const Power fall : falls) sums.push_back(sums.back() + std::max(fall - usual, Power()));
  return sums;
}

UncorePoint beyond_firmware(const Curve& curve, std::size_t point, Power by_firmware) {
  if (point == 0) return {};
  UncorePoint capped = curve.uncore[point];
  if (by_firmware <= Power()) return capped;
  if (capped.saved <= by_firmware) return {.clock = capped.clock};
  // The firmware's clock is where the uncore's own curve has saved as much.
  const auto below =
      std::ranges::find_if(curve.uncore, [&](const UncorePoint& each) { return each.saved > by_firmware; });
  const UncorePoint& above = *std::prev(below);
  const double share = (by_firmware - above.saved) / (below->saved - above.saved);
  capped.slowness /= above.slowness + (below->slowness - above.slowness) * share;
  capped.saved = capped.saved - by_firmware;
  return capped;
}

}  // namespace ecos::sim
