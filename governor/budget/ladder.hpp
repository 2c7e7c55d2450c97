#pragma once

#include <array>
#include <cstddef>

#include "ecos/base/topology.hpp"

namespace ecos::budget {

inline constexpr std::size_t max_rungs = 16;

template <class T>
using PerRung = std::array<T, max_rungs>;

/// The clocks that the policy chooses between. Rung 0 is no cap, and higher rungs are slower.
class Ladder {
 public:
  /// Takes all of the domain's steps, or an evenly spaced choice of them.
  explicit Ladder(const ClockDomain& domain);

  std::size_t size() const { return size_; }
  Cap cap(std::size_t rung) const { return rung == 0 ? Cap() : Cap(caps_[rung]); }
  /// The rung at or just below a cap.
  std::size_t rung_of(Cap cap) const;
  bool operator==(const Ladder&) const = default;

 private:
  PerRung<Frequency> caps_{};
  std::size_t size_;
};

}  // namespace ecos::budget
