#include "ecos/broker/slurm/values.hpp"

#include <algorithm>

#include "ecos/base/duration.hpp"
#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"

namespace ecos::broker::slurm {
namespace {

constexpr Seconds one_day(86400);
constexpr std::size_t most_hosts = 1'000'000;
/// The most that MaxArraySize can be.
constexpr std::int64_t array_end = 4'000'001;

/// What "01-03,7" stands for.
std::optional<std::vector<std::string>> numbers_in(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = to_integer(ends.front());
    const auto last = to_integer(ends.back());
    if (ends.size() > 2 || ends.front().size() > 18 || !first || !last || *last < *first) return std::nullopt;
    if (numbers.size() + static_cast<std::size_t>(*last - *first) >= most_hosts) return std::nullopt;
    for (auto i = *first; i <= *last; ++i) numbers.push_back(fmt::format("{:0{}}", i, ends.front().size()));
  }
  return numbers;
}

/// Expands the name at the start of `list`, and removes it from there.
std::optional<std::vector<std::string>> take_hosts(std::string_view& list) {
  std::vector<std::string> names{""};
  while (true) {
    const std::size_t stop = std::min(list.find_first_of("[],"), list.size());
    if (names.back().size() + stop > 255) return std::nullopt;
    for (std::string& name : names) name += list.substr(0, stop);
    list.remove_prefix(stop);
    if (list.empty() || list.front() == ',') return names;
    const std::size_t close = list.find(']');
    if (close == 0 || close == std::string_view::npos) return std::nullopt;
    const auto numbers = numbers_in(list.substr(1, close - 1));
    if (!numbers || numbers->size() * names.size() > most_hosts) return std::nullopt;
    for (const std::string& name : std::exchange(names, {})) {
      for (const std::string& number : *numbers) names.push_back(name + number);
    }
    list.remove_prefix(close + 1);
  }
}

/// Slurm runs an index once, however often it is listed.
std::vector<bool> array_indices(std::string_view array) {
  std::vector<bool> listed;
  for (const std::string_view range : words(array.substr(0, array.find('%')), ",")) {
    const auto stepped = split(range, ':');
    const auto ends = split(stepped[0], '-');
    const std::int64_t step = stepped.size() > 1 ? std::max<std::int64_t>(to_integer(stepped[1]).value_or(1), 1) : 1;
    const std::int64_t last = std::min(to_integer(ends.back()).value_or(0), array_end);
    listed.resize(std::max(listed.size(), static_cast<std::size_t>(last + 1)));
    for (auto index = to_integer(ends.front()).value_or(0); index <= last; index += step)
      listed[static_cast<std::size_t>(index)] = true;
  }
  return listed;
}

}  // namespace

Result<Seconds> parse_time_limit(std::string_view written) {
  const std::string text = lower_case(trim(written));
  if (text == "unlimited" || text == "infinite" || text == "-1") return Seconds(0);
  const auto limit = text.find('.') == std::string::npos ? shown_duration(text) : std::nullopt;
  if (limit && *limit <= 3650 * one_day) return *limit;
  return bad_input("{} is not a time limit of up to ten years; write minutes, hours:minutes:seconds or days-hours",
                   quote(written));
}

std::string format_time_limit(Seconds limit) {
  const auto seconds = static_cast<std::int64_t>(std::ceil(limit.count()));
  const std::string days = seconds >= 86400 ? fmt::format("{}-", seconds / 86400) : "";
  return fmt::format("{}{:02}:{:02}:{:02}", days, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

std::optional<Seconds> shown_duration(std::string_view text) {
  if (text.empty() || text.front() < '0' || text.front() > '9') return std::nullopt;
  const Result<Seconds> duration = read_duration(text, Unitless::minutes);
  return duration ? std::optional(*duration) : std::nullopt;
}

std::optional<Seconds> shown_date(std::string_view text, Seconds now) {
  if (const auto seconds = to_integer(text); seconds > 0) return Seconds(*seconds);
  if (const Result<Seconds> date = parse_date(text)) return *date;
  const std::vector<std::string_view> parts = words(text);
  const Seconds today = one_day * std::floor(now / one_day);
  if (parts.size() == 1 && split(text, ':').size() == 3) {
    if (const auto time = shown_duration(text)) return today + *time;
  }
  if (parts.size() == 2 && (parts[0] == "Tomorr" || parts[0] == "Ystday")) {
    const Seconds day = parts[0] == "Tomorr" ? today + one_day : today - one_day;
    if (const auto time = shown_duration(std::string(parts[1]) + ":00")) return day + *time;
  }
  return std::nullopt;
}

Result<std::string> parse_array(std::string_view text) {
  const auto number = [](std::string_view digits) {
    const bool plain = digits.size() < 10 && digits.find_first_not_of("0123456789") == std::string_view::npos;
    return plain ? to_integer(digits).value_or(-1) : -1;
  };
  const auto valid = [&](std::string_view range) {
    const auto stepped = split(range, ':');
    const auto ends = split(stepped[0], '-');
    if (stepped.size() > ends.size() || ends.size() > 2 || (stepped.size() == 2 && number(stepped[1]) < 1))
      return false;
    return number(ends.front()) >= 0 && number(ends.back()) >= number(ends.front());
  };
  std::string spec(text);
  std::erase_if(spec, [](char c) { return c == ' ' || c == '\t' || c == '[' || c == ']'; });
  const auto limited = split(spec, '%');
  if (limited.size() > 2 || (limited.size() == 2 && number(limited[1]) < 0) ||
      !std::ranges::all_of(split(limited[0], ','), valid)) {
    return bad_input("{} is not a list of indices; write it as 1-10, 1-10:2 or 1,3,5", quote(text));
  }
  return spec;
}

std::int64_t array_elements(std::string_view array) {
  const std::vector<bool> listed = array_indices(array);
  return std::max<std::int64_t>(std::count(listed.begin(), listed.end(), true), 1);
}

std::string array_without(std::string_view array, const std::set<std::string>& indices) {
  const std::vector<bool> listed = array_indices(array);
  const auto stays = [&](std::size_t index) {
    return index < listed.size() && listed[index] && !indices.contains(std::to_string(index));
  };
  std::vector<std::string> ranges;
  for (std::size_t index = 0; index < listed.size(); ++index) {
    if (!stays(index)) continue;
    const std::size_t first = index;
    while (stays(index + 1)) ++index;
    ranges.push_back(first == index ? std::to_string(first) : fmt::format("{}-{}", first, index));
  }
  if (ranges.empty()) return std::string(array);
  return join(ranges, ",").append(array.substr(std::min(array.find('%'), array.size())));
}

std::optional<std::vector<std::string>> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  while (!list.empty()) {
    const auto names = take_hosts(list);
    if (!names || hosts.size() + names->size() > most_hosts) return std::nullopt;
    if (!names->front().empty()) hosts.insert(hosts.end(), names->begin(), names->end());
    if (!list.empty()) list.remove_prefix(1);
  }
  return hosts;
}

std::string first_host(std::string_view list) {
  const std::size_t bracket = list.find_first_of("[,");
  if (bracket == std::string_view::npos || list[bracket] == ',') return std::string(list.substr(0, bracket));
  const std::string_view inside = list.substr(bracket + 1);
  return fmt::format("{}{}", list.substr(0, bracket), inside.substr(0, inside.find_first_of("-,]")));
}

std::string output_pattern(std::string_view path, bool per_element) {
  // A backslash turns off all patterns, and must itself be doubled.
  if (path.find('\\') != std::string_view::npos) return replace_all(std::string(path), "\\", "\\\\");
  return replace_all(std::string(path), "%", "%%") + (per_element ? ".%a" : "");
}

}  // namespace ecos::broker::slurm
