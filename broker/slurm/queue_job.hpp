#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ecos/base/units.hpp"

namespace ecos::broker {

/// A job in a batch log or in a live queue. Dates are times since the Unix epoch.
struct QueueJob {
  std::string id;
  std::string user;
  std::string partition;
  std::int64_t cores = 0;
  /// Zero if it is unknown.
  Seconds limit{};
  Seconds submit{};
  /// Nothing while it waits, or if it was cancelled before it started.
  std::optional<Seconds> start;
  /// Nothing while it waits or runs.
  std::optional<Seconds> end;
};

}  // namespace ecos::broker
