#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos {

/// Limits on every YAML file that ECOS reads. Values are counted with their aliases expanded.
inline constexpr std::size_t max_yaml_bytes = 1U << 20U;
inline constexpr std::size_t max_yaml_values = 100'000;
inline constexpr std::size_t max_yaml_depth = 32;

/// A YAML value that knows its line. A mapping keeps its keys in order, repeated ones too.
struct YamlValue {
  enum class Kind : std::uint8_t { null, scalar, list, mapping };

  Kind kind = Kind::null;
  int line = 1;
  /// Set on the children of a mapping.
  std::string key;
  std::string text;
  std::vector<YamlValue> children;
};

/// `name` is what errors call the text.
Result<YamlValue> parse_yaml(std::string_view text, const std::string& name);

}  // namespace ecos
