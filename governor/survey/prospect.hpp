#pragma once

#include "ecos/base/survey_budgets.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

/// What control would have done to some work, by a survey's estimate. Times are summed over threads.
struct Prospect {
  /// The work whose trials are complete. For the rest, the saving is only that of the steps tried so far.
  Seconds covered{};
  /// Of package and DRAM energy.
  PerBudget<Energy> saved{};
  PerBudget<Seconds> lost{};

  void add(const Prospect& other, double factor = 1) {
    covered += other.covered * factor;
    for (std::size_t i = 0; i < survey_budgets.size(); ++i) {
      saved[i] += other.saved[i] * factor;
      lost[i] += other.lost[i] * factor;
    }
  }
  bool operator==(const Prospect&) const = default;
};

}  // namespace ecos
