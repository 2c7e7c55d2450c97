#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/base/text.hpp"
#include "ecos/base/units.hpp"

// Values as people write them in files and flags. An error holds the cause and the remedy; the caller adds the place.
namespace ecos {

struct Unit {
  std::string_view name;
  double factor;
};
/// The number times its unit's factor. The units' names are in lower case, and match in any.
Result<double> parse_with_unit(std::string_view written, std::initializer_list<Unit> units, std::string_view example);

/// Decimal or 0x hexadecimal.
std::optional<std::int64_t> to_integer(std::string_view text);
/// Finite numbers only.
std::optional<double> to_number(std::string_view text);

Result<std::int64_t> parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
Result<double> parse_number(std::string_view text, double least, double most);
Result<bool> parse_bool(std::string_view text);
/// "3%" gives 0.03.
Result<double> parse_percent(std::string_view text, double least, double most);
Result<Seconds> parse_duration(std::string_view text, Seconds least, Seconds most);
Result<Frequency> parse_frequency(std::string_view text);
Result<Power> parse_power(std::string_view text);
Result<Energy> parse_energy(std::string_view text);
Result<double> parse_bytes(std::string_view text);
/// In bytes per second.
Result<double> parse_bandwidth(std::string_view text);

/// The words for an enum, in the order of its values.
template <class Enum, std::size_t N>
struct Names {
  std::array<std::string_view, N> list;

  constexpr std::string_view of(Enum value) const { return list.at(static_cast<std::size_t>(value)); }

  Result<Enum> operator()(std::string_view text) const {
    const std::string word = lower_case(trim(text));
    for (std::size_t i = 0; i < N; ++i) {
      if (list.at(i) == word) return static_cast<Enum>(i);
    }
    return bad_input("{} is not valid; use {}", quote(text),
                     alternatives(std::vector<std::string>(list.begin(), list.end())));
  }
};

}  // namespace ecos
