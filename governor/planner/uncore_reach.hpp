#pragma once

#include <algorithm>
#include <cstdint>

#include "ecos/governor/planner/ladder.hpp"
#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// How far a job can lower the uncore. It gets a step only while all other work on the die asks for as much, so it
/// keeps asking for a while, and then plans with what it got. All jobs ask anew at the same sample.
class UncoreReach {
 public:
  /// One more than the last step that may be asked for.
  std::size_t end() const { return end_; }

  /// After each window: the steps that the job asked for and ran at. Returns whether `end` has changed.
  bool observe(std::int64_t index, std::int64_t length, std::size_t asked, std::size_t got) {
    const std::size_t before = end_;
    if (index / (tuning::uncore_retry_period * length) != period_) {
      *this = {};
      period_ = index / (tuning::uncore_retry_period * length);
    } else if (caps_uncore(asked)) {
      refusals_ = got >= asked ? 0 : refusals_ + 1;
      granted_ = refusals_ == 0 ? 0 : std::max(granted_, got);
      if (refusals_ == tuning::most_uncore_refusals) {
        end_ = std::max(granted_ + 1, first_uncore_step);
        refusals_ = 0;
        granted_ = 0;
      }
    }
    return end_ != before;
  }

 private:
  std::size_t end_ = max_steps;
  std::int64_t period_ = 0;
  /// Windows in a row in which it got less than it asked for, and the most that it got in them.
  int refusals_ = 0;
  std::size_t granted_ = 0;
};

}  // namespace ecos::budget
