#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ecos/governor/pace.hpp"
#include "ecos/governor/policy.hpp"
#include "ecos/governor/power/limiter.hpp"
#include "ecos/governor/settings.hpp"

namespace ecos {

struct Decision {
  /// By clock domain.
  std::vector<Cap> caps;
  std::vector<Reason> reasons;
  Effects effects;
  PowerLimitState power_limit;
  /// Ticks that may pass without a sample, unless a constraint changes.
  int rest = 0;

  bool operator==(const Decision&) const = default;
};

/// Turns samples into caps. It does no I/O, reads no clock and, once built, allocates nothing.
class Governor {
 public:
  Governor(const Topology& topology, const std::vector<ClockDomain>& domains, const GovernorSettings& settings);
  Governor(const Topology& topology, std::vector<ClockDomain> domains, std::unique_ptr<Policy> policy,
           std::optional<Power> platform_power = std::nullopt);

  /// `in_force` is by domain and `constraints` by CPU. A power limit overrides the constraints. The result stands
  /// until the next call.
  const Decision& decide(const Sample& sample, std::span<const CapInForce> in_force,
                         std::span<const Constraint> constraints, std::optional<Power> power_limit = std::nullopt);
  const Decision& last_decision() const { return decision_; }

 private:
  struct Neighbourhood {
    double stall_sum = 0;
    double threads = 0;
  };

  void survey(const Sample& sample, std::span<const CapInForce> in_force, std::span<const Constraint> constraints);
  std::optional<Reason> obstacle(std::size_t domain, const Sample& sample, std::span<const CapInForce> in_force,
                                 std::span<const Constraint> constraints) const;
  std::optional<Reason> uncore_obstacle(std::size_t domain, std::span<const CapInForce> in_force,
                                        std::span<const Constraint> constraints) const;
  Choice settle(std::size_t domain) const;

  std::vector<ClockDomain> domains_;
  std::unique_ptr<Policy> policy_;
  PowerLimiter limiter_;
  Pace pace_;
  /// In the order of their core clocks' domains.
  std::vector<ThreadView> threads_;
  std::vector<ThreadWish> wishes_;
  /// By domain: the places of its threads.
  std::vector<std::vector<std::size_t>> members_;
  /// By CPU: 1 where the counts can be trusted.
  std::vector<std::uint8_t> counted_;
  std::vector<std::optional<Reason>> obstacles_;
  std::vector<Neighbourhood> neighbourhoods_;
  Decision decision_;
};

}  // namespace ecos
