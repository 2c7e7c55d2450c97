#include "ecos/files/time_zone.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

constexpr Seconds one_day = std::chrono::days(1);

void set_zone(const std::optional<std::string>& rule) {
  if (rule) ::setenv("TZ", rule->c_str(), 1);
  if (!rule) ::unsetenv("TZ");
  ::tzset();
}

}  // namespace

Result<TimeZone> TimeZone::named(std::string_view name) {
  const std::string text(trim(name));
  if (lower_case(text) == "utc") return TimeZone();
  if (lower_case(text) == "local") return TimeZone("local time", std::nullopt);
  // The C library takes a name that it does not know for UTC.
  if (!read_file("/usr/share/zoneinfo/" + text, 1U << 20U).value_or("").starts_with("TZif")) {
    return bad_input("{} is not in /usr/share/zoneinfo; write it as Europe/Berlin, UTC or local, or install tzdata",
                     quote(text));
  }
  return TimeZone(text, ':' + text);
}

Seconds TimeZone::ask_offset(Seconds date) const {
  const char* own = std::getenv("TZ");
  const auto before = own != nullptr ? std::optional<std::string>(own) : std::nullopt;
  set_zone(rule_ ? rule_ : before);
  const auto whole = static_cast<std::time_t>(std::clamp(date.count(), 0.0, 253402300799.0));
  std::tm parts{};
  ::localtime_r(&whole, &parts);
  set_zone(before);
  return Seconds(parts.tm_gmtoff);
}

Seconds TimeZone::offset_at(Seconds date) const {
  const double day = std::floor(date / one_day);
  const auto [known, fresh] = offsets_.try_emplace(day);
  if (fresh && ask_offset(one_day * day) == ask_offset(one_day * (day + 1))) known->second = ask_offset(date);
  return known->second ? *known->second : ask_offset(date);
}

Seconds TimeZone::from_local(Seconds local, bool second) const {
  const Seconds before = offset_at(local - one_day);
  const Seconds after = offset_at(local + one_day);
  const bool fits_after = offset_at(local - after) == after;
  return local - (fits_after && (second || offset_at(local - before) != before) ? after : before);
}

Result<Seconds> TimeZone::parse(std::string_view text) const {
  const WrittenDate written = ECOS_TRY(parse_written_date(text));
  return written.has_zone ? written.time : from_local(written.time);
}

std::string TimeZone::format(Seconds date, std::size_t length) const {
  return format_date(to_local(date)).replace(10, 1, " ").substr(0, length);
}

}  // namespace ecos
