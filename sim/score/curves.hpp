#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ecos/base/parse.hpp"
#include "ecos/base/units.hpp"

namespace ecos::sim {

/// One run of a program at one clock.
struct CurvePoint {
  Frequency clock;
  Seconds time{};
  /// Over all cores and sockets.
  double instructions = 0;
  double misses = 0;
  Power package;
  Power dram;

  Power power() const { return package + dram; }
  Energy energy() const { return power() * time; }
};

/// What a cap on the uncore does to a program whose cores run at full speed.
struct UncorePoint {
  Frequency clock;
  /// Time, instructions and misses for the same work, as multiples.
  double slowness = 1;
  double instructions = 1;
  double misses = 1;
  Power saved;
};

/// No public sweep has stall counters, so a replay assumes them. docs/contributors/scorecard.md gives the formulas.
enum class Stalls : std::uint8_t { tight, loose, hidden };
inline constexpr Names<Stalls, 3> stall_names{{"tight", "loose", "hidden"}};

/// How a program's time and power depend on the clock.
struct Curve {
  std::string name;
  std::string cpu;
  double cores = 1;
  double sockets = 1;
  /// Fastest first.
  std::vector<CurvePoint> points;
  /// Fastest first, which is no cap; empty without that knob.
  std::vector<UncorePoint> uncore;

  double slowdown(std::size_t point) const { return points[point].time / points.front().time - 1; }
  double saving(std::size_t point) const { return 1 - points[point].energy() / points.front().energy(); }
  /// The slowdown at the slowest clock.
  double sensitivity() const { return slowdown(points.size() - 1); }
  double stall_ratio(std::size_t point, Stalls assumption) const;
  /// The measured clock with the least energy within the budget.
  std::size_t oracle(double max_slowdown) const;
  double uncore_saving(std::size_t point) const {
    return 1 - (1 - uncore[point].saved / points.front().power()) * uncore[point].slowness;
  }
  /// The same among the uncore's clocks.
  std::size_t uncore_oracle(double max_slowdown) const;
  /// Whether any core clock, used for any share of the time, saves energy.
  bool can_save() const;
  bool same_clocks(const Curve& other) const;
};

inline constexpr std::size_t max_curve_file_bytes = 16U << 20U;

Result<std::vector<Curve>> parse_curves(std::string_view text, const std::string& name);
Result<std::vector<Curve>> load_curves(const std::string& path);
/// Sweeps of the shipped machines, with programs from compute-bound to saturating.
std::vector<Curve> model_curves();

}  // namespace ecos::sim
