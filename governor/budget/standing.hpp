#pragma once

#include <algorithm>
#include <cmath>

namespace ecos::budget {

/// How a thread's rate stands to that of its phase, at full speed and under caps. Threads are pooled because they
/// look alike at full speed, which does not prove that a cap costs them alike.
class Standing {
 public:
  Standing() = default;
  explicit Standing(double offset) : offset_(offset) {}

  double offset() const { return offset_; }
  /// `residual` is the thread's rate, less its offset and the phase's mean.
  void observe(double residual, bool capped) {
    if (capped) {
      capped_trials_ = std::min(capped_trials_ + 1, 128.0);
      noise_ += (1.25 * std::abs(residual + shortfall_) - noise_) / (capped_trials_ + 4);
      shortfall_ += (-residual - shortfall_) / capped_trials_;
    } else {
      references_ = std::min(references_ + 1, 64.0);
      offset_ += residual / references_;
      shortfall_ += capped_trials_ > 0 ? residual / references_ : 0;
    }
  }
  /// The share of time that the thread loses beyond its phase's mean, where that is more than noise.
  double extra_lost() const {
    if (capped_trials_ == 0) return 0;
    const double doubt = noise_ * std::sqrt(1 / references_ + 1 / capped_trials_);
    return shortfall_ > 2.8 * doubt ? shortfall_ - doubt : 0;
  }

 private:
  double offset_ = 0;
  double references_ = 1;
  double shortfall_ = 0;
  double noise_ = 0.02;
  double capped_trials_ = 0;
};

}  // namespace ecos::budget
