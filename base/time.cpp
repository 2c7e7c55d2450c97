#include "ecos/base/time.hpp"

#include <date/date.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "ecos/base/parse.hpp"
#include "ecos/base/text.hpp"

namespace ecos {
namespace {

/// Whether the whole text has one of the formats.
template <class Target>
bool read_as(std::string_view text, std::initializer_list<const char*> formats, Target& target,
             std::chrono::minutes* offset = nullptr) {
  // Making a stream takes longer than reading a date from it.
  thread_local std::istringstream stream;
  return std::ranges::any_of(formats, [&](const char* format) {
    stream.clear();
    stream.str(std::string(text));
    date::from_stream(stream, format, target, static_cast<std::string*>(nullptr), offset);
    return !stream.fail() && stream.rdbuf()->in_avail() <= 0;
  });
}

/// Takes the seconds, which end before `end`, out of a time of day. The library's reader of them uses an uninitialised
/// value where they are missing or malformed. A 60th is a leap second.
std::optional<double> cut_seconds(std::string& clock, std::size_t end) {
  const std::size_t colon = clock.find(':', clock.find(':') + 1);
  if (colon >= end) return 0;
  const std::string text = replace_all(std::string(trim(clock.substr(colon + 1, end - colon - 1))), ",", ".");
  clock.erase(colon, end - colon);
  const auto seconds = text.find_first_not_of("0123456789.") == std::string::npos ? to_number(text) : std::nullopt;
  return seconds < 61 ? seconds : std::nullopt;
}

}  // namespace

std::string format_date(Seconds date) {
  const std::chrono::seconds whole(static_cast<std::int64_t>(std::clamp(date.count(), 0.0, 253402300799.0)));
  return date::format("%FT%TZ", date::sys_seconds(whole));
}

Result<Seconds> parse_date(std::string_view text) { return ECOS_TRY(parse_written_date(text)).time; }

Result<WrittenDate> parse_written_date(std::string_view text) {
  std::string_view rest = trim(text);
  bool has_zone = false;
  for (const std::string_view utc : {"UTC", "Z", "z"}) {
    if (!rest.ends_with(utc)) continue;
    rest = trim(rest.substr(0, rest.size() - utc.size()));
    has_zone = true;
  }
  const std::size_t gap = std::min(rest.find_first_of("Tt "), rest.size());
  std::string clock(rest.substr(std::min(gap + 1, rest.size())));
  const std::size_t zone = std::min(clock.find_first_of("+-"), clock.size());
  const bool has_offset = zone < clock.size();
  const std::optional<double> seconds = cut_seconds(clock, zone);
  date::year_month_day day{};
  std::chrono::minutes time{};
  std::chrono::minutes offset{};
  const bool good = rest.find('-') == 4 && read_as(rest.substr(0, gap), {"%F"}, day) && day.ok() && seconds &&
                    (gap == rest.size() ||
                     (has_offset ? read_as(clock, {"%R %Ez", "%R %z"}, time, &offset) : read_as(clock, {"%R"}, time)));
  // The library would carry 61 minutes over into the hour.
  const bool carries = to_integer(clock.substr(clock.find(':') + 1, 2)) > 59;
  if (!good || carries || time >= std::chrono::hours(25))
    return bad_input("{} is not a date; write it as 2027-01-10 or 2027-01-10T06:00:00Z", quote(text));
  return WrittenDate{date::sys_days(day).time_since_epoch() + time - offset + Seconds(std::floor(*seconds)),
                     has_zone || has_offset};
}

}  // namespace ecos
