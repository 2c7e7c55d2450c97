#pragma once

#include <algorithm>

#include "ecos/governor/phases/signature.hpp"
#include "ecos/governor/planner/ladder.hpp"

namespace ecos::budget {

/// A steady phase's stalls and misses at each step, and how much they vary. Under a cap another kernel can have the
/// same rate by chance, and then only these tell it apart.
class Profile {
 public:
  /// At a step that has not been seen, anything fits.
  bool fits(std::size_t step, const Signature& now, bool trust_stalls) const {
    const Usual& usual = usual_[step];
    if (usual.windows == 0) return true;
    const auto within = [](double deviation, double scatter) {
      return deviation < tuning::profile_tolerance + tuning::profile_scatters * scatter;
    };
    return within(miss_deviation(usual, now), miss_scatter_) &&
           (!trust_stalls || within(std::abs(now.stalls - usual.stalls), stall_scatter_));
  }

  void observe(std::size_t step, const Signature& now) {
    Usual& usual = usual_[step];
    if (usual.windows > 0) {
      miss_scatter_ += (miss_deviation(usual, now) - miss_scatter_) / tuning::profile_memory;
      stall_scatter_ += (std::abs(now.stalls - usual.stalls) - stall_scatter_) / tuning::profile_memory;
    }
    usual.windows = std::min(usual.windows + 1, tuning::signature_memory);
    usual.stalls += (now.stalls - usual.stalls) / usual.windows;
    usual.misses += (now.misses - usual.misses) / usual.windows;
  }
  void forget(std::size_t step) { usual_[step] = {}; }

 private:
  struct Usual {
    double windows = 0;
    double stalls = 0;
    double misses = 0;
  };

  static double miss_deviation(const Usual& usual, const Signature& now) {
    return std::abs(now.misses - usual.misses) / (usual.misses + tuning::negligible_misses * now.instructions);
  }

  PerStep<Usual> usual_{};
  double miss_scatter_ = tuning::first_scatter;
  double stall_scatter_ = tuning::first_scatter;
};

}  // namespace ecos::budget
