#include "ecos/governor/planner/ladder.hpp"

#include <algorithm>

namespace ecos::budget {

Ladder::Ladder(const ClockDomain& domain) : size_(std::min(domain.steps.size() + 1, max_steps)) {
  for (std::size_t step = 1; step < size_; ++step) {
    caps_[step] = domain.steps[step * domain.steps.size() / (size_ - 1) - 1];
  }
}

std::size_t Ladder::search(Cap cap) const {
  if (!cap) return 0;
  std::size_t step = std::min<std::size_t>(1, size_ - 1);
  while (step + 1 < size_ && caps_[step] > *cap) ++step;
  return step;
}

}  // namespace ecos::budget
