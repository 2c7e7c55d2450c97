#include "ecos/base/duration.hpp"

#include <algorithm>
#include <span>

#include "ecos/base/parse.hpp"

namespace ecos {
namespace {

constexpr double day_seconds = 86400;
constexpr std::array<double, 3> clock_units{3600, 60, 1};
constexpr std::array<double, 3> calendar_units{365 * day_seconds, 30 * day_seconds, day_seconds};

/// "1h30m": numbers, each with its unit.
Result<double> sum_of_terms(std::string_view text, std::initializer_list<Unit> units) {
  double sum = 0;
  std::size_t start = 0;
  for (std::size_t i = 1; i <= text.size(); ++i) {
    const auto last = static_cast<unsigned char>(text[i - 1]);
    const bool after_unit = last == ' ' || (std::isalpha(last) != 0 && std::tolower(last) != 'e');
    if (i < text.size() && (!after_unit || text[i] < '0' || text[i] > '9')) continue;
    sum += ECOS_TRY(parse_with_unit(text.substr(start, i - start), units, "1s or 250ms"));
    start = i;
  }
  return sum;
}

/// "03:20:00": as many numbers as there are units.
std::optional<double> sum_of_fields(std::string_view text, char separator, std::span<const double> units) {
  const auto fields = split(text, separator);
  if (fields.size() != units.size()) return std::nullopt;
  double sum = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto value = to_number(fields[i]);
    if (!value || fields[i].find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;
    sum += *value * units[i];
  }
  return sum;
}

/// What follows the "p", in lower case.
std::optional<double> iso_period(std::string_view text) {
  if (text.empty() || text == "t") return std::nullopt;
  const std::size_t t = std::min(text.find('t'), text.size());
  const std::string_view date = text.substr(0, t);
  const std::string_view time = text.substr(std::min(t + 1, text.size()));
  const auto days = sum_of_terms(
      date, {{"y", calendar_units[0]}, {"m", calendar_units[1]}, {"w", 7 * day_seconds}, {"d", day_seconds}});
  const auto rest = sum_of_terms(time, {{"h", 3600}, {"m", 60}, {"s", 1}});
  const auto first = days ? *days : sum_of_fields(date, '-', calendar_units);
  const auto second = rest ? *rest : sum_of_fields(time, ':', clock_units);
  return first && second ? std::optional(*first + *second) : std::nullopt;
}

/// m, m:s, h:m:s, d-h, d-h:m and d-h:m:s.
std::optional<double> clock_reading(std::string_view text, std::size_t fields) {
  if (fields > clock_units.size()) return std::nullopt;
  const std::span<const double> units(clock_units);
  const std::size_t dash = text.find('-');
  if (dash == std::string_view::npos) return sum_of_fields(text, ':', fields == 3 ? units : units.subspan(1, fields));
  const auto days = sum_of_fields(text.substr(0, dash), '-', std::span(calendar_units).last(1));
  const auto rest = sum_of_fields(text.substr(dash + 1), ':', units.first(fields));
  return days && rest ? std::optional(*days + *rest) : std::nullopt;
}

}  // namespace

Result<Seconds> read_duration(std::string_view written, Unitless unitless) {
  const std::string_view text = trim(written);
  const auto fields = static_cast<std::size_t>(std::ranges::count(text, ':')) + 1;
  std::optional<double> seconds;
  if (text.starts_with('P') || text.starts_with('p')) {
    seconds = iso_period(replace_all(lower_case(text.substr(1)), ",", "."));
  } else if (fields == 3 || unitless == Unitless::minutes) {
    seconds = clock_reading(text, fields);
  } else if (unitless == Unitless::seconds && to_number(text) >= 0) {
    seconds = to_number(text);
  } else if (fields == 1 && !text.empty()) {
    seconds = ECOS_TRY(sum_of_terms(text, {{"ns", 1e-9},
                                           {"us", 1e-6},
                                           {"ms", 1e-3},
                                           {"s", 1},
                                           {"sec", 1},
                                           {"m", 60},
                                           {"min", 60},
                                           {"h", 3600},
                                           {"d", day_seconds}}));
  }
  if (!seconds) return bad_input("{} is not a duration; write it as 90s, 1h30m, 01:30:00 or PT1H30M", quote(text));
  return Seconds(*seconds);
}

}  // namespace ecos
