#pragma once

#include <memory>

#include "ecos/governor/policy.hpp"

// Other people's rules, for the scorecard to compare with. The daemon has neither.
namespace ecos::sim {

/// The clock at which the budget is just used up if stall time is constant and all other time follows the clock.
std::unique_ptr<Policy> make_stall_clock_policy(double max_slowdown);

/// After Cuttlefish (Kumar, Gupta, Kumar and Bhalachandra, SC21): bins samples by misses per instruction, and in
/// each bin steps down until joules per instruction rise. It knows no slowdown budget.
std::unique_ptr<Policy> make_cuttlefish_policy();

}  // namespace ecos::sim
