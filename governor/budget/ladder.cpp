#include "ecos/governor/budget/ladder.hpp"

#include <algorithm>

namespace ecos::budget {

Ladder::Ladder(const ClockDomain& domain) : size_(std::min(domain.steps.size() + 1, max_rungs)) {
  for (std::size_t rung = 1; rung < size_; ++rung) {
    caps_[rung] = domain.steps[rung * domain.steps.size() / (size_ - 1) - 1];
  }
}

std::size_t Ladder::rung_of(Cap cap) const {
  if (!cap) return 0;
  std::size_t rung = std::min<std::size_t>(1, size_ - 1);
  while (rung + 1 < size_ && caps_[rung] > *cap) ++rung;
  return rung;
}

}  // namespace ecos::budget
