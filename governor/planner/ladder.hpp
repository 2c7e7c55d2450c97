#pragma once

#include <array>
#include <cstddef>

#include "ecos/base/topology.hpp"

namespace ecos::budget {

/// Step 0 is full speed. The steps below `first_uncore_step` cap the core clock alone. The others cap the uncore, with
/// the core clock at the phase's base step, so the two knobs' effects are measured together and never added.
inline constexpr std::size_t first_uncore_step = 16;
inline constexpr std::size_t max_steps = 24;

constexpr bool caps_uncore(std::size_t step) { return step >= first_uncore_step; }

template <class T>
using PerStep = std::array<T, max_steps>;

/// The caps that the policy chooses between. For each knob, higher steps are slower.
class Ladder {
 public:
  /// Takes all of each domain's steps, or an evenly spaced choice of them. `uncore` may be null.
  explicit Ladder(const ClockDomain& core, const ClockDomain* uncore = nullptr);

  /// One more than the last step of the core clock, and than the last of all.
  std::size_t core_steps() const { return core_steps_; }
  std::size_t size() const { return size_; }
  /// The cap on the step's own knob.
  Cap cap(std::size_t step) const { return step == 0 ? Cap() : Cap(caps_[step]); }
  /// The same for a step above 0.
  Frequency limit(std::size_t step) const { return caps_[step]; }
  Frequency uncore_baseline() const { return uncore_baseline_; }
  /// The step at or just below these caps, which is probably `guess`.
  std::size_t step_of(Cap core, Cap uncore, std::size_t guess) const {
    if (uncore && caps_uncore(size_ - 1)) return search(*uncore, first_uncore_step, size_);
    if (!core) return 0;
    return core == cap(guess) && !caps_uncore(guess) ? guess : search(*core, 1, core_steps_);
  }
  bool operator==(const Ladder&) const = default;

 private:
  /// Returns one more than the last step that it filled.
  std::size_t fill(const ClockDomain& domain, std::size_t first, std::size_t end);
  std::size_t search(Frequency cap, std::size_t first, std::size_t end) const;

  PerStep<Frequency> caps_{};
  std::size_t core_steps_;
  std::size_t size_;
  Frequency uncore_baseline_;
};

}  // namespace ecos::budget
