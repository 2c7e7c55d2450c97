#pragma once

#include <algorithm>

#include "ecos/governor/progress/measure.hpp"

namespace ecos::budget {

/// Finds the samples in which an unsteady phase is in one of its compute-bound kernels: those with less memory traffic
/// than it usually has, both a second and for its work. The next sample is then likely to be so too, and runs uncapped.
class Traffic {
 public:
  void add(const ThreadSample& counts, Measure measure) {
    now_.misses += counts.misses;
    now_.work += work_in(counts, measure);
    now_.seconds += counts.busy.count();
  }

  /// Judges the sample that has been added up.
  void end_sample() {
    samples_ = std::min(samples_ + 1, tuning::traffic_memory);
    lifted_ = quiet_;
    lifted_share_ += ((lifted_ ? 1 : 0) - lifted_share_) / samples_;
    usual_.misses += (now_.misses - usual_.misses) / samples_;
    usual_.work += (now_.work - usual_.work) / samples_;
    usual_.seconds += (now_.seconds - usual_.seconds) / samples_;
    quiet_ = now_.misses * usual_.seconds < tuning::quiet_traffic * usual_.misses * now_.seconds &&
             now_.misses * usual_.work < tuning::quiet_intensity * usual_.misses * now_.work;
    now_ = {};
  }

  bool quiet() const { return quiet_; }
  /// Whether the last sample ran uncapped because the one before it was quiet.
  bool lifted() const { return lifted_; }
  /// The last sample's part in what a step does over a whole window, as a multiple of an even part.
  double exposure() const { return lifted_ ? 0 : 1 / (1 - lifted_share_); }

 private:
  struct Counts {
    double misses = 0;
    double work = 0;
    double seconds = 0;
  };

  Counts now_;
  Counts usual_;
  double samples_ = 0;
  bool quiet_ = false;
  bool lifted_ = false;
  double lifted_share_ = 0;
};

}  // namespace ecos::budget
