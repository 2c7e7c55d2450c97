#pragma once

#include <memory>

#include "ecos/governor/policy.hpp"
#include "ecos/sim/score/curves.hpp"

// The published rules of two peers for the core clock, written from their descriptions. Neither is that project's code.
// Both rest on runs made beforehand on the same type of node, for which `known` stands.
namespace ecos::sim {

/// After EAR's "minimise energy to solution": linear models, fitted to `known`, predict each clock's CPI and power from
/// the CPI, memory traffic and power at full speed. It takes the least predicted energy within the predicted slowdown.
std::unique_ptr<Policy> make_ear_policy(std::span<const Curve* const> known, double max_slowdown);

/// After GEOPM's CPU activity agent: the clock lies between the most efficient one and the top, in proportion to the
/// scalability, for which the share of unstalled cycles stands. The most efficient clock is that of the most
/// compute-bound of `known`. It knows no slowdown budget.
std::unique_ptr<Policy> make_geopm_policy(std::span<const Curve* const> known);

}  // namespace ecos::sim
