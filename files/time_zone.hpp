#pragma once

#include <map>
#include <optional>
#include <string>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

/// A zone of the system's time zone database. A local time is counted like a date, as if its zone were UTC.
/// The C library knows one zone at a time, so only a program with one thread may convert.
class TimeZone {
 public:
  TimeZone() = default;
  /// `rule` is a value for the variable TZ; nothing is the machine's own zone.
  TimeZone(std::string name, std::optional<std::string> rule) : name_(std::move(name)), rule_(std::move(rule)) {}
  /// "UTC", "local", or such as "Europe/Berlin".
  static Result<TimeZone> named(std::string_view name);

  const std::string& name() const { return name_; }
  Seconds to_local(Seconds date) const { return date + offset_at(date); }
  /// Autumn has an hour twice, and `second` chooses the later. A time that spring skips counts as before the change.
  Seconds from_local(Seconds local, bool second = false) const;
  /// As `parse_date`, but a date without a zone is in this one.
  Result<Seconds> parse(std::string_view text) const;
  /// "2027-01-10 06:00:00", cut to so many characters.
  std::string format(Seconds date, std::size_t length = 16) const;

 private:
  Seconds offset_at(Seconds date) const;
  Seconds ask_offset(Seconds date) const;

  std::string name_ = "UTC";
  std::optional<std::string> rule_ = "UTC0";
  /// By the day. Nothing on one with a change.
  mutable std::map<double, std::optional<Seconds>> offsets_;
};

}  // namespace ecos
