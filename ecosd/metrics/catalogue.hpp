#pragma once

#include <prometheus/metric_family.h>

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ecos {

struct MetricDefinition {
  std::string_view name;
  prometheus::MetricType type;
  /// Separated by commas, in the order in which `MetricPage::add` takes their values.
  std::string_view labels;
  std::string_view help;
};

/// Every metric that ecosd can export.
std::span<const MetricDefinition> metric_catalogue();

/// The series of one scrape.
class MetricPage {
 public:
  /// An unknown value gives no series.
  void add(std::string_view name, std::initializer_list<std::string> labels, std::optional<double> value);
  void add_histogram(std::string_view name, prometheus::ClientMetric::Histogram histogram);

  std::vector<prometheus::MetricFamily> take();

 private:
  prometheus::ClientMetric& new_series(std::string_view name, std::initializer_list<std::string> labels);

  /// Parallel to the catalogue.
  std::vector<prometheus::MetricFamily> families_{metric_catalogue().size()};
};

}  // namespace ecos
