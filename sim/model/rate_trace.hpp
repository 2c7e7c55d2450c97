#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::sim {

inline constexpr std::size_t max_rate_trace_bytes = 4U << 20U;

/// A real program's instruction rate in each row of a CSV file, relative to the mean of the rows. Every rate is
/// positive. docs/contributors/simulator.md describes the columns.
Result<std::vector<double>> parse_rate_trace(std::string_view text, const std::string& name);
Result<std::vector<double>> load_rate_trace(const std::string& path);

}  // namespace ecos::sim
