#pragma once

#include "ecos/broker-criteria/rank.hpp"

namespace ecos::criteria {

/// Marks the Pareto front, and says why each allocation stands where it does. They must be in their final order.
void explain(std::span<Allocation> allocations, const Objective& objective);

}  // namespace ecos::criteria
