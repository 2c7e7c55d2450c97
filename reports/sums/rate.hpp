#pragma once

#include <span>

#include "ecos/reports/commands.hpp"

namespace ecos::reports {

enum class RateKind : std::uint8_t { price, carbon };

struct RateUnit {
  /// Turns a value into the currency, or into kilograms, for a kilowatt-hour.
  double factor = 1;
  std::string currency;
};

/// Finds a unit such as "EUR/MWh" or "gCO2eq/kWh" in a text.
std::optional<RateUnit> find_rate_unit(std::string_view text, RateKind kind);

/// What a kilowatt-hour costs, or emits, at each time.
class Rate {
 public:
  struct Span {
    Seconds from{};
    Seconds to{};
    double value = 0;
  };
  /// Over some time: the share of it that has a value, and the mean value if the rest had zero.
  struct Mean {
    double covered = 0;
    double value = 0;
  };

  /// The spans are in order and do not overlap.
  Rate(std::vector<Span> spans, std::string currency, std::string source);
  /// Dates without a zone in a file are in `zone`.
  static Result<Rate> load(const RateOption& option, RateKind kind, const TimeZone& zone);

  Mean over(Seconds from, Seconds to) const;
  std::vector<Span> gaps_within(Seconds from, Seconds to) const;
  const std::string& currency() const { return currency_; }
  /// For people: the constant, or the file and its column.
  const std::string& source() const { return source_; }

 private:
  std::span<const Span>::iterator first_after(Seconds time) const;

  std::vector<Span> spans_;
  /// Before each span, and after the last: the seconds that have a value, and the sum of those values.
  std::vector<Mean> sums_;
  std::string currency_;
  std::string source_;
};

/// docs/operators/reports.md describes the layouts.
Result<Rate> parse_rate_file(std::string_view bytes, const std::string& name, const std::optional<std::string>& column,
                             RateKind kind, const TimeZone& zone);

}  // namespace ecos::reports
