#pragma once

#include <string>
#include <string_view>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

// Clocks and dates. A date is the time since the Unix epoch.
namespace ecos {

inline SteadyTime steady_now() { return std::chrono::steady_clock::now(); }
/// The steady clock, which all processes of one boot share.
inline Seconds uptime() { return steady_now().time_since_epoch(); }
inline Seconds date_now() { return std::chrono::system_clock::now().time_since_epoch(); }

/// "2027-01-10T06:00:00Z".
std::string format_date(Seconds date);
/// Reads "2027-01-10", "2027-01-10 06:00" and "2027-01-10T06:00:00+01:00". Without a zone, the time is UTC.
Result<Seconds> parse_date(std::string_view text);

struct WrittenDate {
  Seconds time{};
  bool has_zone = false;
};
Result<WrittenDate> parse_written_date(std::string_view text);

}  // namespace ecos
