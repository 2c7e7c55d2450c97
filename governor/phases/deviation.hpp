#pragma once

#include <algorithm>
#include <cmath>

#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// Whether caps cost a thread more than they cost its phase. Threads are pooled because they look alike at full speed,
/// which does not prove that. It is a linear regression of the thread's lead over its phase on the depth of the cap.
class Deviation {
 public:
  /// `depth` is the share by which the clock was lowered, and `lead` the thread's rate over its phase's, less 1.
  void observe(double depth, double lead) {
    const double kept = 1 - 1 / tuning::straggler_memory;
    lead -= offset_;
    n_ = n_ * kept + 1;
    x_ = x_ * kept + depth;
    y_ = y_ * kept + lead;
    xx_ = xx_ * kept + depth * depth;
    xy_ = xy_ * kept + depth * lead;
    yy_ = yy_ * kept + lead * lead;
  }

  /// The thread has joined a phase, over which it has this lead at full speed.
  void rebase(double lead) {
    if (n_ * xx_ - x_ * x_ < least_contrast) *this = {};
    offset_ = n_ > 0 ? lead - (y_ * xx_ - x_ * xy_) / (n_ * xx_ - x_ * x_) : 0;
  }

  /// The further share of time lost for each unit of depth, where that is so many standard deviations.
  double extra_loss(double sigmas) const {
    const double sxx = n_ * xx_ - x_ * x_;
    const double sxy = n_ * xy_ - x_ * y_;
    if (sxy >= 0 || sxx < least_contrast || n_ < tuning::least_straggler_windows) return 0;
    const double slope = sxy / sxx;
    const double variance = ((n_ * yy_ - y_ * y_) / sxx - slope * slope) / (n_ - 2);
    return slope * slope > sigmas * sigmas * variance ? -slope : 0;
  }

 private:
  static constexpr double least_contrast = 1e-6;

  double offset_ = 0;
  double n_ = 0;
  double x_ = 0;
  double y_ = 0;
  double xx_ = 0;
  double xy_ = 0;
  double yy_ = 0;
};

}  // namespace ecos::budget
