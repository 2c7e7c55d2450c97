#pragma once

#include "ecos/sim/score/curves.hpp"

// No public sweep varies both clocks, so what they do together is assumed. docs/contributors/scorecard.md states how.
namespace ecos::sim {

/// Gives a curve that has no sweep of the uncore a modelled one.
void model_uncore(Curve& curve);

/// By core clock: how much of the fall in power from the fastest comes in sudden steps. Those are the firmware's, which
/// lowers the uncore once all cores of its socket are below their base clock.
std::vector<Power> sudden_falls(const Curve& curve);

/// What a cap on the uncore still does where the firmware has already saved `by_firmware` on it.
UncorePoint beyond_firmware(const Curve& curve, std::size_t point, Power by_firmware);

}  // namespace ecos::sim
