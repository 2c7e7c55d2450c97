#include "ecos/output/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

constexpr double width = 900;
constexpr double height = 540;
constexpr double left = 76;
constexpr double right = 690;
constexpr double top = 76;
constexpr double bottom = 480;
/// Okabe and Ito's colours, which the colour-blind can tell apart. Their yellow is darkened to show on white.
constexpr std::array<std::string_view, 8> colours{"#0072b2", "#555555", "#e69f00", "#009e73",
                                                  "#cc79a7", "#d55e00", "#56b4e9", "#d4c92a"};

struct Axis {
  double low = 0;
  double high = 0;
  double step = 1;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void round_out() {
    const double span = high > low ? high - low : 1;
    const double magnitude = std::pow(10, std::floor(std::log10(span / 5)));
    step = magnitude * 10;
    for (const double factor : {5, 2, 1}) {
      if (span / (magnitude * factor) <= 9) step = magnitude * factor;
    }
    high = std::ceil((low + span * 1.04) / step) * step;
    if (low < 0) low -= span * 0.03;
  }
  double place(double value, double from, double to) const { return std::lerp(from, to, (value - low) / (high - low)); }
  std::vector<double> ticks() const {
    std::vector<double> values;
    for (auto n = static_cast<int>(std::ceil(low / step)); n * step <= high + step / 100; ++n)
      values.push_back(n * step);
    return values;
  }
};

std::string text_at(double x, double y, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, xml_escape(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view colour,
                 std::string_view attributes = "") {
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\" {}/>\n", x1, y1, x2, y2, colour,
                     attributes);
}

std::string dot(double x, double y, double radius, std::string_view colour) {
  return fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" fill=\"{}\" fill-opacity=\"0.75\"/>\n", x, y, radius,
                     colour);
}

std::string draw_series(const PlotSeries& series, std::string_view colour, const Axis& xs, const Axis& ys) {
  const auto across = [&](double value) { return xs.place(std::min(value, xs.high), left, right); };
  const auto up = [&](double value) { return ys.place(value, bottom, top); };
  std::string svg;
  const PlotPoint* last = nullptr;
  for (const PlotPoint& point : series.points) {
    const double x = across(point.x);
    const double y = up(point.y);
    if (series.joined && last) svg += line(across(last->x), up(last->y), x, y, colour);
    if (point.x_error > 0) svg += line(across(point.x - point.x_error), y, across(point.x + point.x_error), y, colour);
    if (point.y_error > 0) svg += line(x, up(point.y - point.y_error), x, up(point.y + point.y_error), colour);
    svg += point.x > xs.high ? fmt::format("<path d=\"M{:.1f} {:.1f}l7 3l-7 3z\" fill=\"{}\"/>\n", x, y - 3, colour)
                             : dot(x, y, series.points.size() > 20 ? 3 : 5, colour);
    if (!point.label.empty()) svg += text_at(x + 8, y - 7, point.label, "font-size=\"12\"");
    last = &point;
  }
  return svg;
}

}  // namespace

std::string Plot::to_svg() const {
  Axis xs;
  Axis ys;
  xs.include(x_mark.value_or(0));
  for (const PlotSeries& each : series) {
    for (const PlotPoint& point : each.points) {
      for (const double sign : {-1, 1}) {
        xs.include(std::min(point.x + sign * point.x_error, x_limit.value_or(1e300)));
        ys.include(point.y + sign * point.y_error);
      }
    }
  }
  xs.round_out();
  ys.round_out();

  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0} {1}\" width=\"{0}\" height=\"{1}\" "
      "font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">\n<rect width=\"{0}\" height=\"{1}\" "
      "fill=\"#fff\"/>\n",
      width, height);
  svg +=
      text_at(left, 30, title, R"(font-size="18" font-weight="bold")") + text_at(left, 50, subtitle, "fill=\"#555\"");
  for (const double tick : xs.ticks()) {
    const double x = xs.place(tick, left, right);
    svg += line(x, top, x, bottom, tick == 0 ? "#888" : "#e4e4e4");
    svg += text_at(x, bottom + 18, fmt::format("{:g}", tick), "text-anchor=\"middle\"");
  }
  for (const double tick : ys.ticks()) {
    const double y = ys.place(tick, bottom, top);
    svg += line(left, y, right, y, tick == 0 ? "#888" : "#e4e4e4");
    svg += text_at(left - 8, y + 4, fmt::format("{:g}", tick), "text-anchor=\"end\"");
  }
  svg += text_at((left + right) / 2, bottom + 44, x_label, "text-anchor=\"middle\"");
  svg += text_at(-(top + bottom) / 2, 22, y_label, "text-anchor=\"middle\" transform=\"rotate(-90)\"");
  if (x_mark) {
    const double x = xs.place(*x_mark, left, right);
    svg += line(x, top, x, bottom, "#222", "stroke-dasharray=\"5 4\"") +
           text_at(x, top - 6, x_mark_label, "text-anchor=\"middle\"");
  }
  // The first series is drawn last, on top.
  for (std::size_t i = series.size(); i-- > 0;) {
    const std::string_view colour = colours.at(i % colours.size());
    const double y = top + 10 + 24 * static_cast<double>(i);
    svg += draw_series(series[i], colour, xs, ys) + dot(right + 28, y, 5, colour) +
           text_at(right + 40, y + 4, series[i].name);
  }
  return svg + "</svg>\n";
}

}  // namespace ecos
