#pragma once

#include <optional>

#include "ecos/base/sample.hpp"
#include "ecos/governor/planner/ladder.hpp"

namespace ecos::budget {

/// Tells from a phase's instructions per flop how much of its time goes into polling. Work takes the same instructions
/// at any clock, so whatever changes with the clock is polling.
class Waiting {
 public:
  void observe(std::size_t step, const ThreadSample& counts);
  void forget(std::size_t step) { costs_[step] = {}; }

  /// Whether the threads polled more than they do at this step, by about as much as would explain that they lost this
  /// share of their time. Then something else held them up.
  bool explains(std::size_t step, const ThreadSample& counts, double shortfall) const;

  /// The instructions per flop of the work alone, if the polling lasts equally long at every clock, as it does for
  /// the network. For a rank that waits for slower ones, that is too few. Nothing before a lower clock has been seen.
  std::optional<double> useful_instructions() const;
  /// The share of running time spent polling at full speed, if a flop takes at least `useful` instructions.
  std::optional<double> share(double useful) const;

 private:
  /// Running means, per flop.
  struct Costs {
    double windows = 0;
    double instructions = 0;
    double cycles = 0;
    double stall_cycles = 0;
    Frequency clock;
  };

  /// The capped step that tells most, or null.
  const Costs* best_contrast() const;

  PerStep<Costs> costs_{};
};

}  // namespace ecos::budget
