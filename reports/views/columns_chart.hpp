#pragma once

#include <optional>
#include <span>
#include <string>

namespace ecos::reports {

struct ChartColumn {
  std::string label;
  /// Stacked from the bottom. Where all are unknown, the column is marked so.
  std::optional<double> jobs;
  std::optional<double> idle;
  std::optional<double> saved;
};

/// With thousands separators, and as many decimals as show three digits.
std::string show_figure(double value);

/// SVG for the report's style sheet.
std::string columns_chart(std::span<const ChartColumn> columns, const std::string& title, double height);

}  // namespace ecos::reports
