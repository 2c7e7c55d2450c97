#include "ecos/broker/plan/scaling.hpp"

#include <algorithm>
#include <span>

namespace ecos::broker {
namespace {

/// Stands in for a time of zero under a logarithm.
constexpr double shortest_run = 1e-9;

struct LogPoint {
  double x;
  double y;
};

LogPoint log_point(std::int64_t cores, double value) {
  return {std::log(static_cast<double>(cores)), std::log(std::max(value, shortest_run))};
}

/// The slope of Fritsch and Butland's monotone interpolation.
double monotone_slope(std::span<const LogPoint> points, std::size_t i) {
  const auto secant = [&](std::size_t k) { return (points[k + 1].y - points[k].y) / (points[k + 1].x - points[k].x); };
  if (i == 0 || i + 1 == points.size()) return secant(i == 0 ? 0 : i - 1);
  if (secant(i - 1) * secant(i) <= 0) return 0;
  const double before = points[i].x - points[i - 1].x;
  const double beyond = points[i + 1].x - points[i].x;
  return 3 * (before + beyond) / ((2 * beyond + before) / secant(i - 1) + (beyond + 2 * before) / secant(i));
}

/// `x` lies within at least two points.
double interpolate_logs(std::span<const LogPoint> points, double x) {
  const auto above = static_cast<std::size_t>(std::ranges::upper_bound(points, x, {}, &LogPoint::x) - points.begin());
  const std::size_t i = std::clamp<std::size_t>(above, 1, points.size() - 1) - 1;
  const double width = points[i + 1].x - points[i].x;
  const double t = (x - points[i].x) / width;
  const double bend = (1 - t) * monotone_slope(points, i) - t * monotone_slope(points, i + 1);
  return std::exp(std::lerp(points[i].y, points[i + 1].y, t * t * (3 - 2 * t)) + t * (1 - t) * width * bend);
}

}  // namespace

ScalingCurve::ScalingCurve(std::vector<ScalingPoint> measured) {
  std::ranges::stable_sort(measured, {}, &ScalingPoint::cores);
  for (auto first = measured.begin(); first != measured.end();) {
    const auto last = std::ranges::upper_bound(first, measured.end(), first->cores, {}, &ScalingPoint::cores);
    const auto metered = std::count_if(first, last, [](const ScalingPoint& point) { return point.energy.has_value(); });
    ScalingPoint& mean = points_.emplace_back(ScalingPoint{first->cores});
    for (const ScalingPoint& point : std::span(first, last)) {
      mean.time += point.time / (last - first);
      if (point.energy) mean.energy = mean.energy.value_or(Energy()) + *point.energy / static_cast<double>(metered);
    }
    first = last;
  }
  // Least squares of the relative errors of serial + parallel / cores, with neither below zero.
  double ss = 0;
  double sp = 0;
  double pp = 0;
  double s1 = 0;
  double p1 = 0;
  for (const ScalingPoint& point : points_) {
    const double s = 1 / std::max(point.time.count(), shortest_run);
    const double p = s / static_cast<double>(point.cores);
    ss += s * s;
    sp += s * p;
    pp += p * p;
    s1 += s;
    p1 += p;
  }
  if (points_.size() < 2) return;
  serial_ = std::max((s1 * pp - p1 * sp) / (ss * pp - sp * sp), 0.0);
  parallel_ = std::max((p1 - serial_ * sp) / pp, 0.0);
}

std::optional<ScalingPoint> ScalingCurve::at(std::int64_t cores) const {
  if (const auto same = std::ranges::find(points_, cores, &ScalingPoint::cores); same != points_.end()) return *same;
  if (points_.size() < 2) return std::nullopt;
  ScalingPoint point{.cores = cores, .extrapolated = cores < points_.front().cores || cores > points_.back().cores};
  if (point.extrapolated) {
    // Scaled to meet the nearest point, so that the curve has no step.
    const ScalingPoint& nearest = cores < points_.front().cores ? points_.front() : points_.back();
    point.time = nearest.time * amdahl(cores) / amdahl(nearest.cores);
  } else {
    std::vector<LogPoint> times;
    for (const ScalingPoint& each : points_) times.push_back(log_point(each.cores, each.time.count()));
    point.time = Seconds(interpolate_logs(times, std::log(static_cast<double>(cores))));
  }
  if (const auto power = power_at(cores)) point.energy = *power * point.time;
  return point;
}

/// Beyond the points, each core draws what it did at the nearest.
std::optional<Power> ScalingCurve::power_at(std::int64_t cores) const {
  std::vector<LogPoint> powers;
  for (const ScalingPoint& each : points_) {
    if (each.energy && each.time.count() > 0) powers.push_back(log_point(each.cores, (*each.energy / each.time).si()));
  }
  if (powers.empty()) return std::nullopt;
  const double x = std::log(static_cast<double>(cores));
  if (x > powers.front().x && x < powers.back().x) return watts(interpolate_logs(powers, x));
  const LogPoint& nearest = x <= powers.front().x ? powers.front() : powers.back();
  return watts(std::exp(nearest.y + x - nearest.x));
}

}  // namespace ecos::broker
