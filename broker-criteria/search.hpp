#pragma once

#include "ecos/broker-criteria/costs.hpp"

namespace ecos::criteria {

struct Found {
  /// Parallel to the slots.
  std::vector<const Option*> chosen;
  Costs costs;
  bool proven = true;
};

/// The best placement, by branch and bound. Fails, with a reason, if there is none.
Result<Found> search(const Problem& problem, std::span<const Slot> slots);

}  // namespace ecos::criteria
