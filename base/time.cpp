#include "ecos/base/time.hpp"

#include <algorithm>
#include <ctime>
#include <optional>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

/// Takes a date apart from left to right. After the first mismatch, `good` stays false.
struct DateScanner {
  std::string_view rest;
  bool good = true;

  bool digit_follows() const { return !rest.empty() && rest.front() >= '0' && rest.front() <= '9'; }
  bool skip(std::string_view any_of) {
    if (rest.empty() || any_of.find(rest.front()) == std::string_view::npos) return false;
    rest.remove_prefix(1);
    return true;
  }
  int number(int least_digits, int most_digits, int most) {
    int value = 0;
    int digits = 0;
    for (; digits < most_digits && digit_follows(); ++digits, rest.remove_prefix(1)) {
      value = value * 10 + (rest.front() - '0');
    }
    good = good && digits >= least_digits && value <= most;
    return value;
  }
  int number_after(std::string_view separator, int most) {
    good = good && skip(separator);
    return number(1, 2, most);
  }

  int time_of_day() {
    int seconds = number(1, 2, 24) * 3600;
    seconds += number_after(":", 59) * 60;
    if (skip(":")) seconds += number(2, 2, 60);
    if (skip(".,")) number(1, 9, 999'999'999);
    return seconds;
  }
  int zone() {
    skip(" ");
    if (rest == "UTC") rest = {};
    const int sign = rest.starts_with('-') ? -1 : 1;
    if (skip("Zz") || !skip("+-")) return 0;
    const int hours = number(2, 2, 14);
    skip(":");
    return sign * (hours * 3600 + number(0, 2, 59) * 60);
  }
};

}  // namespace

std::string format_date(Seconds date) {
  const auto whole = static_cast<std::time_t>(std::clamp(date.count(), 0.0, 253402300799.0));
  std::tm parts{};
  ::gmtime_r(&whole, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                     parts.tm_hour, parts.tm_min, parts.tm_sec);
}

Result<Seconds> parse_date(std::string_view text) { return ECOS_TRY(parse_written_date(text)).time; }

Result<WrittenDate> parse_written_date(std::string_view text) {
  DateScanner scan{trim(text)};
  const std::chrono::year year(scan.number(4, 4, 9999));
  const std::chrono::month month(static_cast<unsigned>(scan.number_after("-", 12)));
  const std::chrono::year_month_day day(year, month,
                                        std::chrono::day(static_cast<unsigned>(scan.number_after("-", 31))));
  int seconds = 0;
  bool has_zone = false;
  if (scan.skip("Tt ")) {
    seconds = scan.time_of_day();
    has_zone = !scan.rest.empty();
    seconds -= scan.zone();
  }
  if (!scan.good || !scan.rest.empty() || !day.ok()) {
    return bad_input("{} is not a date; write it as 2027-01-10 or 2027-01-10T06:00:00Z", quote(text));
  }
  return WrittenDate{Seconds(std::chrono::sys_days(day).time_since_epoch()) + Seconds(seconds), has_zone};
}

}  // namespace ecos
