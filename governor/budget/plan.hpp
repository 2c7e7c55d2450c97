#pragma once

#include <optional>
#include <span>

#include "ecos/governor/budget/ladder.hpp"

namespace ecos::budget {

/// What one rung is believed to give, relative to full speed.
struct Offer {
  bool tried = false;
  /// The share of time lost, and its standard deviation.
  double lost = 0;
  double lost_spread = 0;
  /// What the account is charged for a sample here: `lost` with a margin, plus the risk that the phase ends.
  double price = 0;
  /// Power, the platform's included.
  double power = 1;
  double power_spread = 0;

  double energy() const { return power / (1 - lost); }
};

/// Time shared between two rungs.
struct Plan {
  std::size_t fast = 0;
  std::size_t slow = 0;
  double slow_share = 0;
  /// Energy per unit of work.
  double energy = 1;

  bool caps() const { return fast > 0 || slow_share > 0; }
};

/// The plan with the least energy among the rungs tried, at a mean price of at most `allowance`. Doubt counts against
/// a rung, so a saving that may be noise is left alone. With `neighbours_only`, no rung lies between the two.
Plan best_plan(std::span<const Offer> offers, double allowance, bool neighbours_only);

/// The rung that might beat the plan by most, with doubt counted in its favour; nothing if none is worth a probe.
/// A probe is expected to lose no more of its sample than the limit for a new rung, or for one tried before.
std::optional<std::size_t> best_probe(std::span<const Offer> offers, const Plan& plan, double allowance,
                                      double most_lost_new, double most_lost_again);

}  // namespace ecos::budget
