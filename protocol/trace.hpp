#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ecos/base/sample.hpp"
#include "ecos/base/topology.hpp"

// A trace holds all that the governor saw and decided, as JSON Lines. docs/reference/formats.md describes it.
namespace ecos {

/// Version 1 has no flops, no uncore and no power limit.
inline constexpr int trace_version = 2;
inline constexpr std::size_t longest_trace_line = 8U << 20U;

/// The governor starts afresh here.
struct TraceStart {
  Seconds interval_s{};
  Topology topology;
  std::vector<ClockDomain> domains;
  int version = trace_version;
};

/// What was asked for some CPUs.
struct TraceConstraint {
  CpuSet cpus;
  /// The name of a reason, or empty.
  std::string hold;
  std::optional<double> max_slowdown;
  std::uint64_t job = 0;
  std::size_t nodes = 1;
  bool gpus = false;
};

struct TraceTick {
  Sample sample;
  /// By domain.
  std::vector<CapInForce> in_force;
  std::vector<Cap> caps;
  std::vector<TraceConstraint> constraints;
  std::optional<Power> power_limit;
};

using TraceLine = std::variant<TraceStart, TraceTick>;

/// With its line break. Numbers read back exactly.
std::string format_trace_line(const TraceLine& line);
/// `start` is the last start line, which a tick must fit.
Result<TraceLine> parse_trace_line(std::string_view text, const TraceStart* start);

}  // namespace ecos
