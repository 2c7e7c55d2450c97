#include "ecos/base/parse.hpp"

#include <algorithm>
#include <charconv>

#include "ecos/base/duration.hpp"

namespace ecos {
namespace {

tl::unexpected<Error> out_of_range(std::string_view text, std::string_view least, std::string_view most) {
  return bad_input("{} is out of range; use a value from {} to {}", quote(trim(text)), least, most);
}

/// Forgives the rounding of a unit's factor, so that "10ms" is not below 0.01 s.
bool within(double value, double least, double most) {
  return value >= least * (1 - 1e-12) && value <= most * (1 + 1e-12);
}

}  // namespace

Result<double> parse_with_unit(std::string_view written, std::initializer_list<Unit> units, std::string_view example) {
  const std::string_view text = trim(written);
  double value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || !std::isfinite(value)) {
    return bad_input("{} is not a number with a unit; write it as {}", quote(text), example);
  }
  const std::string unit = lower_case(trim(std::string_view(rest, text.end())));
  if (unit.empty()) return bad_input("{} needs a unit, such as {}", quote(text), example);
  if (unit.starts_with(',')) return bad_input("{} has a comma; write decimals with a point", quote(text));
  const auto* known = std::ranges::find(units, unit, &Unit::name);
  if (known == units.end()) return bad_input("{} has an unknown unit; write it as {}", quote(text), example);
  if (value < 0) return bad_input("{} is negative; write it as {}", quote(text), example);
  if (!std::isfinite(value * known->factor)) return bad_input("{} is too large; write it as {}", quote(text), example);
  return value * known->factor;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  text = trim(text);
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  std::int64_t value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value, hexadecimal ? 16 : 10);
  if (error != std::errc() || rest != text.end()) return std::nullopt;
  return value;
}

std::optional<double> to_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || rest != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

Result<std::int64_t> parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto value = to_integer(text);
  if (!value) return bad_input("{} is not a whole number; use one from {} to {}", quote(text), least, most);
  if (*value < least || *value > most) return out_of_range(text, std::to_string(least), std::to_string(most));
  return *value;
}

Result<double> parse_number(std::string_view text, double least, double most) {
  const auto value = to_number(text);
  if (!value) return bad_input("{} is not a number; use one from {:g} to {:g}", quote(text), least, most);
  if (*value < least || *value > most) return out_of_range(text, fmt::format("{:g}", least), fmt::format("{:g}", most));
  return *value;
}

Result<bool> parse_bool(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return bad_input("{} is not valid; use true or false", quote(text));
}

Result<double> parse_percent(std::string_view text, double least, double most) {
  const double ratio = ECOS_TRY(parse_with_unit(text, {{"%", 1}}, "3%")) / 100;
  if (!within(ratio, least, most)) return out_of_range(text, show_percent(least, 0), show_percent(most, 0));
  return ratio;
}

Result<Seconds> parse_duration(std::string_view text, Seconds least, Seconds most) {
  const Seconds duration = ECOS_TRY(read_duration(text, Unitless::refused));
  if (!within(duration.count(), least.count(), most.count())) return out_of_range(text, show(least), show(most));
  return duration;
}

Result<Frequency> parse_frequency(std::string_view text) {
  const double value = ECOS_TRY(parse_with_unit(text, {{"khz", 1e3}, {"mhz", 1e6}, {"ghz", 1e9}}, "1.2GHz or 800MHz"));
  if (!within(value, 1e8, 1e10)) return out_of_range(text, "100MHz", "10GHz");
  return hertz(std::round(value));
}

Result<Power> parse_power(std::string_view text) {
  return parse_with_unit(text, {{"w", 1}, {"kw", 1e3}}, "50W or 1.2kW").map(watts);
}

Result<Energy> parse_energy(std::string_view text) {
  return parse_with_unit(text, {{"j", 1}, {"kj", 1e3}, {"mj", 1e6}, {"wh", 3600}, {"kwh", 3.6e6}}, "500kJ or 2kWh")
      .map(joules);
}

Result<double> parse_bytes(std::string_view text) {
  return parse_with_unit(text,
                         {{"b", 1},
                          {"kb", 1e3},
                          {"mb", 1e6},
                          {"gb", 1e9},
                          {"tb", 1e12},
                          {"kib", 0x1p10},
                          {"mib", 0x1p20},
                          {"gib", 0x1p30},
                          {"tib", 0x1p40}},
                         "64MB or 2GiB");
}

Result<double> parse_bandwidth(std::string_view text) {
  return parse_with_unit(text, {{"kb/s", 1e3}, {"mb/s", 1e6}, {"gb/s", 1e9}, {"mbit/s", 1.25e5}, {"gbit/s", 1.25e8}},
                         "100MB/s or 1Gbit/s");
}

}  // namespace ecos
