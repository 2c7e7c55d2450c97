#pragma once

#include <algorithm>

#include "ecos/base/parse.hpp"

// A record of scontrol's, which may be on one line or on several.
namespace ecos::broker::slurm {

/// The Key=value pairs of one record. A value may hold spaces.
struct Fields {
  std::vector<std::pair<std::string_view, std::string_view>> pairs;
  /// A node's free text has begun, in which anything may look like a key.
  bool closed = false;

  void add(std::string_view word) {
    const std::size_t equals = word.find('=');
    const std::string_view key = word.substr(0, equals);
    closed = closed || (key != word && !pairs.empty() && pairs.front().first == "NodeName" &&
                        (key == "Reason" || key == "Comment" || key == "Extra"));
    if (closed) return;
    if (equals != std::string_view::npos) {
      pairs.emplace_back(key, word.substr(equals + 1));
    } else {
      pairs.back().second = {pairs.back().second.begin(), word.end()};
    }
  }
  std::string_view operator[](std::string_view key) const {
    const auto found = std::ranges::find_if(pairs, [&](const auto& pair) { return pair.first == key; });
    return found == pairs.end() || found->second == "(null)" ? std::string_view() : found->second;
  }
  std::vector<std::string> list(std::string_view key, std::string_view separators = ",") const {
    const std::vector<std::string_view> items = words((*this)[key], separators);
    return {items.begin(), items.end()};
  }
  std::optional<std::int64_t> count(std::string_view key) const {
    const auto value = to_integer((*this)[key]);
    return value >= 0 && value <= std::int64_t{1} << 31 ? value : std::nullopt;
  }
};

inline std::vector<Fields> records_of(std::string_view text, std::string_view opening) {
  std::vector<Fields> records;
  for (const std::string_view line : words(text, "\r\n")) {
    if (line.starts_with(opening)) records.emplace_back();
    if (records.empty()) continue;
    for (const std::string_view word : words(line)) records.back().add(word);
  }
  return records;
}

}  // namespace ecos::broker::slurm
