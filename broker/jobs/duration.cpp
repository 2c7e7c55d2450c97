#include "ecos/broker/jobs/duration.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "ecos/base/parse.hpp"

namespace ecos::broker {
namespace job_files {
namespace {

constexpr double one_day = 86400;
constexpr Seconds longest_duration{3650 * one_day};
constexpr std::array<double, 4> date_units{365 * one_day, 30 * one_day, 7 * one_day, one_day};
constexpr std::array<double, 3> calendar_units{365 * one_day, 30 * one_day, one_day};
constexpr std::array<double, 3> clock_units{3600, 60, 1};

std::optional<double> decimal(std::string_view text) {
  if (text.find_first_not_of("0123456789.,") != std::string_view::npos) return std::nullopt;
  std::string number(text);
  std::ranges::replace(number, ',', '.');
  return to_number(number);
}

/// "3h20m": numbers, each followed by one of the letters, in the letters' order.
std::optional<double> lettered(std::string_view text, std::string_view letters, std::span<const double> units) {
  double sum = 0;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    const std::size_t end = text.find(letters[i]);
    if (end == std::string_view::npos) continue;
    const auto value = decimal(text.substr(0, end));
    if (!value) return std::nullopt;
    sum += *value * units[i];
    text.remove_prefix(end + 1);
  }
  return text.empty() ? std::optional(sum) : std::nullopt;
}

/// "03:20:00": as many numbers as there are units.
std::optional<double> separated(std::string_view text, char separator, std::span<const double> units) {
  const auto parts = split(text, separator);
  if (parts.size() != units.size()) return std::nullopt;
  double sum = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto value = decimal(parts[i]);
    if (!value) return std::nullopt;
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
  auto days = lettered(date, "ymwd", date_units);
  if (!days) days = separated(date, '-', calendar_units);
  auto rest = lettered(time, "hms", clock_units);
  if (!rest) rest = separated(time, ':', clock_units);
  return days && rest ? std::optional(*days + *rest) : std::nullopt;
}

/// Slurm's forms: m, m:s, h:m:s, d-h, d-h:m and d-h:m:s.
std::optional<double> slurm_clock(std::string_view text) {
  const auto fields = static_cast<std::size_t>(std::ranges::count(text, ':')) + 1;
  if (fields > clock_units.size()) return std::nullopt;
  const std::span<const double> units(clock_units);
  const std::size_t dash = text.find('-');
  if (dash == std::string_view::npos) return separated(text, ':', fields == 3 ? units : units.subspan(1, fields));
  const auto days = decimal(text.substr(0, dash));
  const auto rest = separated(text.substr(dash + 1), ':', units.first(fields));
  return days && rest ? std::optional(*days * one_day + *rest) : std::nullopt;
}

std::optional<double> any_duration(std::string_view text) {
  if (text.starts_with('p')) return iso_period(text.substr(1));
  // "10:30" could be hours and minutes, or minutes and seconds.
  if (std::ranges::count(text, ':') == 2) return slurm_clock(text);
  if (const auto plain = to_number(text)) return plain;
  const auto with_unit = parse_duration(text, Seconds(0), Seconds::max());
  return with_unit ? std::optional(with_unit->count()) : std::nullopt;
}

Result<Seconds> plausible_duration(double seconds, std::string_view text) {
  if (seconds < 0 || seconds > longest_duration.count()) {
    return bad_input("{} is out of range; use a duration from zero to ten years", quote(text));
  }
  return Seconds(seconds);
}

}  // namespace
}  // namespace job_files

Result<Seconds> parse_job_duration(std::string_view written) {
  const std::string_view text = trim(written);
  const auto seconds = job_files::any_duration(lower_case(text));
  if (!seconds) return bad_input("{} is not a duration; write it as PT1H30M, 01:30:00 or 5400", quote(text));
  return job_files::plausible_duration(*seconds, text);
}

Result<Seconds> parse_sbatch_time(std::string_view written) {
  const std::string text = lower_case(trim(written));
  if (text == "unlimited" || text == "infinite" || text == "-1") return Seconds(0);
  const auto seconds = text.find_first_of(".,") == std::string::npos ? job_files::slurm_clock(text) : std::nullopt;
  if (!seconds) {
    return bad_input("{} is not a time limit; write minutes, hours:minutes:seconds or days-hours", quote(written));
  }
  return job_files::plausible_duration(*seconds, written);
}

}  // namespace ecos::broker
