#pragma once

#include <cstdint>
#include <optional>

#include "ecos/base/parse.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

enum class PolicyKind : std::uint8_t { budget, threshold, fixed };
inline constexpr Names<PolicyKind, 3> policy_names{{"budget", "threshold", "fixed"}};

struct ThresholdSettings {
  /// A thread is capped once its stall ratio and its socket's mean reach `enter`, until either falls below `leave`.
  /// A lower clock lowers the ratio by itself, which is why the two lie so far apart.
  double enter = 0.6;
  double leave = 0.4;
  /// Nothing means the floor.
  std::optional<Frequency> cap;

  bool operator==(const ThresholdSettings&) const = default;
};

struct GovernorSettings {
  PolicyKind policy = PolicyKind::budget;
  /// In place of the policy: only estimate what `budget` would save.
  bool survey = false;
  double max_slowdown = 0.03;
  /// The node's power beyond package and DRAM. Nothing means from the node's meter, else 50 W a socket.
  std::optional<Power> platform_power;
  /// Treat all work as part of a job with several nodes, for sites where no scheduler says which is.
  bool assume_parallel = false;
  ThresholdSettings threshold;
  /// Nothing means the floor.
  std::optional<Frequency> fixed_cap;
  /// Nothing means no cap.
  std::optional<Frequency> fixed_uncore_cap;

  bool operator==(const GovernorSettings&) const = default;
};

}  // namespace ecos
