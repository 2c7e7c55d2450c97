#pragma once

#include <vector>

#include "ecos/governor/phases/phase.hpp"

namespace ecos::budget {

/// A node's memory of phases, in a fixed number of places. One that has ended stays until its place is needed.
class PhasePool {
 public:
  explicit PhasePool(std::size_t places) : phases_(places) {}

  void start_sample() { ++samples_; }
  /// Keeps the phase from being recalled or replaced in this sample.
  void use(Phase& phase) const { phase.last_used = samples_; }

  /// The latest phase with this key and the same code, else a new one in the place that has been unused for longest.
  /// Null if all are in use.
  Phase* recall_or_make(const PhaseKey& key, const Signature& signature) {
    Phase* known = nullptr;
    Phase* oldest = nullptr;
    for (Phase& phase : phases_) {
      if (phase.last_used == samples_) continue;
      if (!oldest || phase.last_used < oldest->last_used) oldest = &phase;
      const bool fits = phase.key == key && signature.same_code(phase.signature);
      if (fits && (!known || phase.last_used > known->last_used)) known = &phase;
    }
    if (!known && oldest) known = &(*oldest = {.key = key, .signature = signature});
    if (known) use(*known);
    return known;
  }

 private:
  std::vector<Phase> phases_;
  std::int64_t samples_ = 0;
};

}  // namespace ecos::budget
