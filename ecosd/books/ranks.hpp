#pragma once

#include <vector>

#include "ecos/governor/policy.hpp"
#include "ecos/protocol/progress.hpp"

namespace ecos {

/// What each CPU of some work has done during a time in which they all ran the same steps. A CPU stands for a rank.
class Ranks {
 public:
  void add(Cpu cpu, const Sample& sample, const ThreadProgress& progress);
  ProgressSums sums() const;

 private:
  struct Rank {
    ProgressSums times;
    double flops = 0;
  };

  /// By CPU.
  std::vector<Rank> ranks_;
};

/// Adds a thread's part in one sample to the times of `sums`.
void add_thread(ProgressSums& sums, const ThreadProgress& progress, Seconds elapsed);

}  // namespace ecos
