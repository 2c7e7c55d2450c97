#pragma once

#include <string_view>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

// Durations of up to ten years. An error holds the cause and the remedy; the caller adds the place.
namespace ecos::broker {

/// ISO 8601 ("PT10M", "P0Y0M0DT3H0M"), seconds, "[d-]hh:mm:ss" or a number with a unit. A month has 30 days and a year
/// 365.
Result<Seconds> parse_job_duration(std::string_view written);

/// sbatch's --time, where a bare number is minutes. Zero stands for no limit.
Result<Seconds> parse_sbatch_time(std::string_view written);

}  // namespace ecos::broker
