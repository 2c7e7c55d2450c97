#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ecos {

struct PlotPoint {
  double x = 0;
  double y = 0;
  /// Half the length of the error bars; zero for none.
  double x_error = 0;
  double y_error = 0;
  /// Written beside the point.
  std::string label;
};

struct PlotSeries {
  std::string name;
  std::vector<PlotPoint> points;
  bool joined = false;
};

/// A scatter plot.
struct Plot {
  std::string title;
  std::string subtitle;
  std::string x_label;
  std::string y_label;
  std::vector<PlotSeries> series;
  /// A dashed vertical line, with its caption.
  std::optional<double> x_mark;
  std::string x_mark_label;
  /// Points beyond this are drawn at the edge, as arrows.
  std::optional<double> x_limit;

  std::string to_svg() const;
};

}  // namespace ecos
