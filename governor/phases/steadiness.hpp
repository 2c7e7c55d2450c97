#pragma once

#include <cstdint>

#include "ecos/governor/phases/signature.hpp"

namespace ecos::budget {

/// Tells a job that holds still long enough to be measured sample by sample from one that does not.
class Steadiness {
 public:
  bool steady() const { return steady_; }
  /// The standard deviation of the job's rate (log) over its recent samples.
  double scatter() const;

  /// Takes in a sample of all the job's threads together.
  void observe(const Signature& now);
  /// The last sample did not fit the job's phases.
  void count_change() { changes_ += 1; }

 private:
  bool steady_ = true;
  /// Samples since the last switch, and how many it stays unsteady at least. That grows with each relapse.
  std::int64_t spell_ = 0;
  std::int64_t least_spell_ = tuning::first_unsteady_spell / 2;
  /// A fading count of changes of phase, and the share of recent samples in which the rate jumped.
  double changes_ = 0;
  double jumps_ = 0;
  Signature last_;
  double samples_ = 0;
  double mean_ = 0;
  double variance_ = 0;
};

}  // namespace ecos::budget
