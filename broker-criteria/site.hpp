#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ecos/base/units.hpp"

// Where a task can run.
namespace ecos::criteria {

/// What a power or energy figure covers. `package` may include DRAM, but nothing else of the node.
enum class Scope : std::uint8_t { node, package };

/// The power of one node whose cores are all busy.
struct BusyPower {
  Power power;
  Scope scope = Scope::node;
  /// The standard deviation over the mean, where there are several samples.
  std::optional<double> spread;
  std::int64_t samples = 0;

  bool operator==(const BusyPower&) const = default;
};

struct NodeType {
  std::string name;
  /// Those that can run jobs.
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  /// Empty if it is not known.
  std::string partition;
  std::optional<Seconds> max_time;
  std::optional<std::int64_t> max_nodes;
  /// As the site states it, for the whole node.
  std::optional<Power> power;
  /// As the site's monitoring has measured it.
  std::optional<BusyPower> monitored;
  /// A node's power beyond its packages and DRAM.
  Power platform_power = watts(100);

  bool operator==(const NodeType&) const = default;
};

/// Dates are times since the Unix epoch.
struct Downtime {
  Seconds from{};
  Seconds to{};
  /// None means all.
  std::vector<std::string> node_types;
  /// A job inside one of these runs all the same.
  std::vector<std::string> reservations;

  bool operator==(const Downtime&) const = default;
};

struct Site {
  std::string name;
  std::vector<NodeType> node_types;
  std::vector<Downtime> downtimes;
  /// The usual wait in its queue.
  Seconds wait{};
  /// In bytes per second, from where the input lies. Nothing means that the input is already there.
  std::optional<double> bandwidth;
  /// For one job.
  std::optional<Power> power_limit;
  /// Why the site cannot be used now; empty if it can.
  std::string unavailable;

  bool operator==(const Site&) const = default;
};

}  // namespace ecos::criteria
