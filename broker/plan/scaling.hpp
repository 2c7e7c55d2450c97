#pragma once

#include <optional>
#include <vector>

#include "ecos/base/units.hpp"

namespace ecos::broker {

/// A kernel's run on some cores. The energy is that of whole nodes.
struct ScalingPoint {
  std::int64_t cores = 0;
  Seconds time{};
  std::optional<Energy> energy;
  bool extrapolated = false;
};

/// A kernel's time and energy against its cores on one node type. It passes through the measured points.
class ScalingCurve {
 public:
  /// Points with the same cores are averaged.
  explicit ScalingCurve(std::vector<ScalingPoint> measured);

  /// Between the points it is a monotone cubic in the logarithms, which follows superlinear scaling and a turn
  /// without overshooting. Beyond them it is Amdahl's curve, which takes two points to fit.
  std::optional<ScalingPoint> at(std::int64_t cores) const;
  const std::vector<ScalingPoint>& points() const { return points_; }

 private:
  double amdahl(std::int64_t cores) const { return serial_ + parallel_ / static_cast<double>(cores); }
  std::optional<Power> power_at(std::int64_t cores) const;

  std::vector<ScalingPoint> points_;
  double serial_ = 0;
  double parallel_ = 0;
};

}  // namespace ecos::broker
