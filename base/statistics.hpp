#pragma once

#include <span>

namespace ecos {

/// A mean with half the width of its 95% confidence interval.
struct Interval {
  double mean = 0;
  double error = 0;
};

/// The point of Student's t that leaves 2.5% above it.
double t_quantile(double freedom);

/// By Student's t, from two values or more.
Interval confidence_interval(std::span<const double> values);

}  // namespace ecos
