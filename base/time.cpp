#include "ecos/base/time.hpp"

#include <date/date.h>

#include <algorithm>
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
  const std::string clock = replace_all(std::string(rest.substr(std::min(gap + 1, rest.size()))), ",", ".");
  const bool has_offset = clock.find_first_of("+-") != std::string::npos;
  date::year_month_day day{};
  std::chrono::nanoseconds time{};
  std::chrono::minutes offset{};
  const bool good =
      rest.find('-') == 4 && read_as(rest.substr(0, gap), {"%F"}, day) && day.ok() &&
      (gap == rest.size() || (has_offset ? read_as(clock, {"%T %Ez", "%T %z", "%R %Ez", "%R %z"}, time, &offset)
                                         : read_as(clock, {"%T", "%R"}, time)));
  // The library would carry 61 minutes over into the hour. A 60th second is a leap second.
  const auto parts = split(clock, ':');
  const bool carries = (parts.size() > 1 && to_integer(parts[1].substr(0, 2)) > 59) ||
                       (parts.size() > 2 && to_integer(parts[2].substr(0, 2)) > 60);
  if (!good || carries || time >= std::chrono::hours(25))
    return bad_input("{} is not a date; write it as 2027-01-10 or 2027-01-10T06:00:00Z", quote(text));
  return WrittenDate{date::sys_days(day).time_since_epoch() + std::chrono::floor<std::chrono::seconds>(time) - offset,
                     has_zone || has_offset};
}

}  // namespace ecos
