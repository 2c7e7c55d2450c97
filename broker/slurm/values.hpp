#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

// Times, arrays, lists of hosts and file names, as Slurm spells them.
namespace ecos::broker::slurm {

/// sbatch's --time, where a bare number is minutes. Zero stands for no limit.
Result<Seconds> parse_time_limit(std::string_view written);
std::string format_time_limit(Seconds limit);
/// "2-12:00:00", "12:00:00" or "30:00". Nothing for UNLIMITED and its like.
std::optional<Seconds> shown_duration(std::string_view text);
/// Seconds since the epoch, or a date in UTC. A site's wrapper can force SLURM_TIME_FORMAT=relative, which shows
/// "14:24:22" for today and "Tomorr 14:24"; `now` places those.
std::optional<Seconds> shown_date(std::string_view text, Seconds now);

/// Checks a list such as "1-10:2,15%4", and gives it as sbatch takes it.
Result<std::string> parse_array(std::string_view text);
/// One for no array.
std::int64_t array_elements(std::string_view array);
/// The array without those indices.
std::string array_without(std::string_view array, const std::set<std::string>& indices);

/// The names in a list such as "a[01-03,7],r[1-2]n[1-4]". Nothing if it is malformed or has over a million.
std::optional<std::vector<std::string>> expand_hosts(std::string_view list);
/// "n01" of "n[01-04,07],m3".
std::string first_host(std::string_view list);

/// The pattern for --output that names this file, or with `per_element` this file with a dot and an array's index.
std::string output_pattern(std::string_view path, bool per_element = false);

}  // namespace ecos::broker::slurm
