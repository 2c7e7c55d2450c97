#include "ecos/governor/planner/ladder.hpp"

#include <algorithm>

namespace ecos::budget {

Ladder::Ladder(const ClockDomain& core, const ClockDomain* uncore)
    : core_steps_(fill(core, 1, first_uncore_step)), size_(core_steps_) {
  if (uncore == nullptr || uncore->steps.empty()) return;
  size_ = fill(*uncore, first_uncore_step, max_steps);
  uncore_baseline_ = uncore->baseline;
}

std::size_t Ladder::fill(const ClockDomain& domain, std::size_t first, std::size_t end) {
  const std::size_t count = std::min(domain.steps.size(), end - first);
  for (std::size_t i = 0; i < count; ++i) caps_[first + i] = domain.steps[(i + 1) * domain.steps.size() / count - 1];
  return first + count;
}

std::size_t Ladder::search(Frequency cap, std::size_t first, std::size_t end) const {
  std::size_t step = std::min(first, end - 1);
  while (step + 1 < end && caps_[step] > cap) ++step;
  return step;
}

}  // namespace ecos::budget
