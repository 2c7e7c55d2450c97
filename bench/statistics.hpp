#pragma once

#include <span>

namespace ecos::bench {

/// A mean with half the width of its 95% confidence interval.
struct Interval {
  double mean = 0;
  double error = 0;
};

/// By Student's t, from two values or more.
Interval confidence_interval(std::span<const double> values);

}  // namespace ecos::bench
