#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/json.hpp"

namespace ecos {

/// The values are the exit statuses of a Nagios plugin.
enum class Health : std::uint8_t { ok, warning, critical, unknown };

/// The answer of a health probe, by the conventions of Nagios plugins: one line, with performance data after a bar.
class Probe {
 public:
  explicit Probe(std::string service) : service_(std::move(service)) {}

  void note(Health health, std::string_view check, std::string_view text);
  /// An unknown value is written as U. `bounds` is "warning;critical;least;most", or the start of that.
  void measure(std::string_view label, std::optional<double> value, std::string_view unit = "",
               std::string_view bounds = "");
  /// Prints the answer, which names only the troubles if there are any, and gives the exit status.
  int print(bool json) const;

 private:
  struct Finding {
    Health health = Health::ok;
    std::string check;
    std::string text;
  };

  std::string service_;
  std::vector<Finding> findings_;
  std::vector<std::string> data_;
  Json values_ = Json::object();
};

}  // namespace ecos
