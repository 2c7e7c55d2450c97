#pragma once

#include <utility>

#include "ecos/governor/planner/estimate.hpp"
#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// The samples that a phase has been charged for at each step. The first prices rest on few trials, so the charges are
/// revised as the estimates improve.
class Charges {
 public:
  /// Returns what the samples cost at the present price.
  double add(std::size_t step, double samples, const Estimates& estimates) {
    samples_[step] += samples;
    charged_ += samples * estimates[step].price;
    return samples * estimates[step].price;
  }

  /// Returns by how much the samples so far cost more at these prices, and lets them fade by `windows`.
  double revise(const Estimates& estimates, double windows) {
    const double kept = tuning::revision_memory / (tuning::revision_memory + windows);
    double total = 0;
    for (std::size_t step = 1; step < max_steps; ++step) {
      total += samples_[step] * estimates[step].price;
      samples_[step] *= kept;
    }
    return total - std::exchange(charged_, total * kept);
  }

  /// The samples at this step have been charged for good.
  void close(std::size_t step, const Estimates& estimates) {
    charged_ -= std::exchange(samples_[step], 0) * estimates[step].price;
  }

 private:
  PerStep<double> samples_{};
  double charged_ = 0;
};

}  // namespace ecos::budget
