#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ecos/base/parse.hpp"

namespace ecos {

enum class Severity : std::uint8_t { note, warning, error };
inline constexpr Names<Severity, 3> severity_names{{"note", "warning", "error"}};

/// Something that is wrong now. Parts report their faults when asked, and the daemon logs each once.
struct Fault {
  /// The same for as long as it is the same fault, whatever the details in the message.
  std::string id;
  Severity severity = Severity::warning;
  std::string message;
  std::string remedy;
};

using Faults = std::vector<Fault>;

}  // namespace ecos
