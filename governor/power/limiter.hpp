#pragma once

#include "ecos/governor/power/node_power.hpp"
#include "ecos/governor/power/shares.hpp"

namespace ecos {

/// `slack`: the node draws less by itself. `binding`: caps hold it there. `unreachable`: the lowest caps do not.
/// Without a limit it is `slack` or `no_meter`.
enum class LimitGrip : std::uint8_t { slack, binding, unreachable, no_meter };

struct PowerLimitState {
  LimitGrip grip = LimitGrip::slack;
  /// The node's power in the last sample, as a limit counts it.
  std::optional<Power> power;

  bool holds_clocks() const { return grip == LimitGrip::binding || grip == LimitGrip::unreachable; }
  bool operator==(const PowerLimitState&) const = default;
};

/// Holds the node's mean power at a limit by lowering clocks. It needs a meter, and uses counters where they work.
class PowerLimiter {
 public:
  PowerLimiter(const Topology& topology, std::span<const ClockDomain> domains, std::optional<Power> platform);

  bool binding() const { return binding_; }
  /// Lowers the policy's `caps` as far as the limit needs, and gives its reason. Call it for every sample.
  PowerLimitState restrict(const PolicyInput& input, std::span<const CapInForce> in_force, std::optional<Power> limit,
                           std::span<Cap> caps, std::span<Reason> reasons);

 private:
  void release();
  /// `error` is the logarithm of the power over its aim.
  void steer(const PolicyInput& input, double error, double gain, std::span<const Cap> others);
  double gain_for(const NodePower::Reading& reading);

  NodePower meter_;
  CutShares shares_;
  /// By domain.
  std::vector<Cap> caps_;
  bool binding_ = false;
  bool at_floor_ = false;
  /// The depth that would meet the aim, and by how much coarse steps have fallen short of it so far.
  double depth_ = 0;
  double owed_ = 0;
  /// Samples in a row: without a reading, waiting for caps to arrive, and over the limit at the floor.
  int unmetered_ = 0;
  int waited_ = 0;
  int over_ = 0;
};

}  // namespace ecos
