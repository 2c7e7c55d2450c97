#include "ecos/bench/statistics.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace ecos::bench {
namespace {

double t_quantile(std::size_t freedom) {
  constexpr std::array<double, 8> exact{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
  if (freedom <= exact.size()) return exact.at(freedom - 1);
  // The series in 1/n around the normal quantile; from here on it is right to 0.2%.
  const auto n = static_cast<double>(freedom);
  return 1.960 + 2.372 / n + 2.822 / (n * n);
}

}  // namespace

Interval confidence_interval(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, t_quantile(values.size() - 1) * std::sqrt(squares / (count - 1) / count)};
}

}  // namespace ecos::bench
