#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "ecos/base/units.hpp"

namespace ecos::reports {

/// With fewer in either group, an interval would rest on luck.
inline constexpr std::size_t least_compared_jobs = 10;

struct Observation {
  /// Equal for jobs that are alike.
  std::uint64_t kind = 0;
  bool control = false;
  Energy energy;
  Seconds elapsed{};
  double cores = 1;
  /// ECOS's own, as shares.
  std::optional<double> estimated_saving;
  std::optional<double> estimated_slowdown;
};

/// A share with its 95% confidence interval, and what ECOS estimates for the same jobs.
struct Effect {
  double measured = 0;
  double low = 0;
  double high = 0;
  std::optional<double> estimated;
};

struct Verdict {
  /// All jobs, and those that have their like in the other group: first the others, then the control group's.
  std::array<std::size_t, 2> jobs{};
  std::array<std::size_t, 2> compared{};
  std::size_t kinds = 0;
  std::optional<Effect> saving;
  std::optional<Effect> slowdown;
};

/// A stratified comparison of the logarithms of energy and time. docs/contributors/scorecard.md has the method.
class Comparison {
 public:
  void add(const Observation& job);
  Verdict verdict() const;

 private:
  struct Moments {
    double count = 0;
    double mean = 0;
    double squares = 0;

    void add(double value);
  };
  /// The logarithms of one quantity in each group, and of ECOS's estimate of their ratio.
  struct Measure {
    std::array<Moments, 2> groups;
    double estimates = 0;
    double estimate_sum = 0;

    void add(bool control, double value, std::optional<double> estimated_ratio);
    bool comparable() const {
      return groups[0].count > 0 && groups[1].count > 0 && groups[0].count + groups[1].count > 2;
    }
  };
  struct Kind {
    Measure energy;
    Measure core_time;
  };

  /// Of the ratio, less one.
  Effect effect_on(Measure Kind::* quantity) const;

  std::unordered_map<std::uint64_t, Kind> kinds_;
};

}  // namespace ecos::reports
