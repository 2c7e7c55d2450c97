#pragma once

#include <cstdint>
#include <string_view>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

/// What a number without a unit counts. Where it is minutes, "10:30", "1-12" and "1-12:30" are durations too, as in
/// Slurm. Elsewhere "10:30" could be either hours or minutes, and is refused.
enum class Unitless : std::uint8_t { refused, seconds, minutes };

/// The one reader of durations: "250ms", "1h30m", "[d-]hh:mm:ss" and ISO 8601's "PT1H30M", in which a month has 30 days
/// and a year 365. An error holds the cause and the remedy; the caller adds the place.
Result<Seconds> read_duration(std::string_view written, Unitless unitless);

}  // namespace ecos
