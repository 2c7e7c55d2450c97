#include "ecos/reports/views/columns_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ecos/base/text.hpp"

namespace ecos::reports {
namespace {

constexpr double chart_width = 720;
constexpr double chart_left = 64;
constexpr double widest_column = 60;

double round_step(double least) {
  const double unit = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (unit * factor >= least) return unit * factor;
  }
  return unit * 10;
}

}  // namespace

std::string show_figure(double value) {
  const double size = std::abs(value);
  const int decimals = size < 1e-9 ? 0 : std::max(2 - static_cast<int>(std::floor(std::log10(size))), 0);
  std::string text = fmt::format("{:.{}f}", size, decimals);
  for (std::size_t place = std::min(text.find('.'), text.size()); place > 3;) text.insert(place -= 3, ",");
  return (value <= -1e-9 ? "−" : "") + text;
}

std::string columns_chart(std::span<const ChartColumn> columns, const std::string& title, double height) {
  const auto parts = [](const ChartColumn& column) {
    return std::array{std::pair("jobs", column.jobs.value_or(0)), std::pair("idle", column.idle.value_or(0)),
                      std::pair("saved", std::max(column.saved.value_or(0), 0.0))};
  };
  double lowest = 0;
  double highest = 0;
  for (const ChartColumn& column : columns) {
    std::array<double, 2> sums{};
    for (const auto& [name, value] : parts(column)) sums.at(value < 0 ? 1 : 0) += value;
    highest = std::max(highest, sums[0]);
    lowest = std::min(lowest, sums[1]);
  }
  const double step = round_step(highest > lowest ? (highest - lowest) / 4 : 1);
  const auto first = static_cast<int>(std::floor(lowest / step));
  const int last = std::max(static_cast<int>(std::ceil(highest / step)), first + 1);
  const auto y = [&](double value) { return std::lerp(height - 22, 8.0, (value / step - first) / (last - first)); };

  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", chart_width, height, xml_escape(title));
  for (int tick = first; tick <= last; ++tick) {
    const double value = tick * step;
    svg += fmt::format(R"(<path class="{}" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
                       tick == 0 ? "zero" : "rule", chart_left, y(value), chart_width, chart_left - 6, y(value) + 4,
                       std::abs(value) < 1000
                           ? fmt::format("{:.{}f}", value, std::max(-static_cast<int>(std::floor(std::log10(step))), 0))
                           : show_figure(value));
  }
  const double pitch = (chart_width - chart_left) / static_cast<double>(columns.size());
  const double width = std::min(pitch * 0.72, widest_column);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const ChartColumn& column = columns[i];
    const double middle = chart_left + pitch * (static_cast<double>(i) + 0.5);
    std::array<double, 2> reached{};
    for (const auto& [name, value] : parts(column)) {
      double& from = reached.at(value < 0 ? 1 : 0);
      if (value == 0) continue;
      svg += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)", name,
                         middle - width / 2, y(std::max(from, from + value)), width, std::abs(y(value) - y(0)));
      from += value;
    }
    const auto text = [&](double at, std::string_view words) {
      svg +=
          fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", middle, at, xml_escape(words));
    };
    if (!column.jobs && !column.idle) text(y(0) - 5, "–");
    if (i % static_cast<std::size_t>(std::ceil(8 * static_cast<double>(column.label.size() + 1) / (pitch + 4))) == 0)
      text(height - 6, column.label);
  }
  return svg + "</svg>\n";
}

}  // namespace ecos::reports
