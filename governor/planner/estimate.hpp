#pragma once

#include "ecos/governor/planner/ladder.hpp"

namespace ecos::budget {

/// What one step is believed to do to a phase, relative to full speed.
struct Estimate {
  /// Whether it or a slower step has been measured, and whether it may be.
  bool tried = false;
  bool open = false;
  /// The share of time lost, and its standard deviation.
  double loss = 0;
  double loss_spread = 0;
  /// What the account is charged for a sample here: the loss with a margin for doubt.
  double price = 0;
  /// What the account must expect beyond that, because the phase may end under the cap.
  double risk = 0;
  /// The power of the phase's cores and their share of the node, and its standard deviation.
  double power = 1;
  double power_spread = 0;
};

using Estimates = PerStep<Estimate>;

}  // namespace ecos::budget
