#include "ecos/base/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace ecos {

double t_quantile(double freedom) {
  constexpr std::array<double, 9> exact{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
  const double n = std::max(freedom, 1.0);
  if (n < exact.size()) {
    const auto whole = static_cast<std::size_t>(n);
    return std::lerp(exact.at(whole - 1), exact.at(whole), n - std::floor(n));
  }
  // The series in 1/n around the normal quantile; from here on it is right to 0.2%.
  return 1.960 + 2.372 / n + 2.822 / (n * n);
}

Interval confidence_interval(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, t_quantile(count - 1) * std::sqrt(squares / (count - 1) / count)};
}

}  // namespace ecos
