#pragma once

#include <span>
#include <vector>

#include "ecos/governor/policy.hpp"

namespace ecos {

/// Every sample interrupts every CPU. This finds when fewer will do: on an idle node, and under work that has long been
/// the same.
class Pace {
 public:
  /// How many ticks may pass without a sample after this one, as far as the counts tell.
  int rest(const Sample& sample, std::span<const ThreadProgress> progress, std::span<const CapInForce> in_force,
           std::span<const Cap> next_caps);

 private:
  struct Load {
    std::size_t counted = 0;
    std::size_t running = 0;
    /// Of the running threads.
    double busy_share = 0;
    double stall_ratio = 0;
    /// Tells one set of caps from another.
    double cap_sum = 0;
  };

  Load last_;
  /// Samples since the load changed.
  std::int64_t calm_ = 0;
};

}  // namespace ecos
