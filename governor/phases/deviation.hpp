#pragma once

#include <algorithm>
#include <cmath>

#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// Whether caps cost a thread more than they cost its phase. Threads are pooled because they look alike at full speed,
/// which does not prove that. It compares the thread's lead over its phase under caps with that at full speed.
class Deviation {
 public:
  /// `depth` is the share by which the clock was lowered, and `lead` the thread's rate over its phase's, less 1.
  void observe(double depth, double lead) {
    Mean& mean = depth > 0 ? capped_ : uncapped_;
    mean.windows = std::min(mean.windows + 1, tuning::straggler_memory);
    const double weight = 1 / mean.windows;
    const double error = lead - offset_ - mean.lead;
    mean.lead += error * weight;
    mean.variance += (error * error * (1 - weight) - mean.variance) * weight;
    if (depth > 0) depth_ += (depth - depth_) * weight;
  }

  /// The thread has joined a phase, over which it has this lead at full speed.
  void rebase(double lead) {
    if (capped_.windows == 0) *this = {};
    offset_ = uncapped_.windows > 0 ? lead - uncapped_.lead : 0;
  }

  /// The further share of time lost for each unit of depth, where that is so many standard deviations.
  double extra_loss(double sigmas) const {
    if (uncapped_.windows == 0 || capped_.windows == 0) return 0;
    const double shortfall = uncapped_.lead - capped_.lead;
    const double first_guess = tuning::first_lead_scatter * tuning::first_lead_scatter;
    const double scatter =
        capped_.windows < tuning::least_straggler_windows ? std::max(capped_.variance, first_guess) : capped_.variance;
    const double variance = scatter * (1 / capped_.windows + 1 / uncapped_.windows);
    return shortfall > 0 && shortfall * shortfall > sigmas * sigmas * variance ? shortfall / depth_ : 0;
  }

 private:
  struct Mean {
    double windows = 0;
    double lead = 0;
    double variance = 0;
  };

  Mean uncapped_;
  Mean capped_;
  double depth_ = 0;
  double offset_ = 0;
};

}  // namespace ecos::budget
