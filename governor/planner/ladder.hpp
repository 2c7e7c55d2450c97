#pragma once

#include <array>
#include <cstddef>

#include "ecos/base/topology.hpp"

namespace ecos::budget {

inline constexpr std::size_t max_steps = 16;

template <class T>
using PerStep = std::array<T, max_steps>;

/// The caps that the policy chooses between. Step 0 is no cap, and higher steps are slower.
class Ladder {
 public:
  /// Takes all of the domain's steps, or an evenly spaced choice of them.
  explicit Ladder(const ClockDomain& domain);

  std::size_t size() const { return size_; }
  Cap cap(std::size_t step) const { return step == 0 ? Cap() : Cap(caps_[step]); }
  /// The step at or just below a cap, which is probably `guess`.
  std::size_t step_of(Cap cap, std::size_t guess) const { return cap == this->cap(guess) ? guess : search(cap); }
  bool operator==(const Ladder&) const = default;

 private:
  std::size_t search(Cap cap) const;

  PerStep<Frequency> caps_{};
  std::size_t size_;
};

}  // namespace ecos::budget
