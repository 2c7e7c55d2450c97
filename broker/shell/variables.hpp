#pragma once

#include <map>
#include <string>

#include "ecos/base/text.hpp"

namespace ecos::broker {

using Variables = std::map<std::string, std::string, std::less<>>;

/// Replaces ${name} and ${ name }. Others stay, for the shell, and a value is not searched again.
inline std::string fill_variables(std::string_view text, const Variables& variables) {
  std::string filled;
  for (std::size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const std::size_t end = text.find_first_of("$}", start + 2);
    if (end == std::string_view::npos) break;
    const auto found =
        text[end] == '}' ? variables.find(trim(text.substr(start + 2, end - start - 2))) : variables.end();
    const bool known = found != variables.end();
    filled += text.substr(0, known ? start : end);
    if (known) filled += found->second;
    text.remove_prefix(known ? end + 1 : end);
  }
  return filled.append(text);
}

}  // namespace ecos::broker
