#pragma once

#include <span>

#include "ecos/governor/estimator/uncore_lag.hpp"
#include "ecos/governor/phases/deviation.hpp"
#include "ecos/governor/phases/phase_pool.hpp"

namespace ecos::budget {

/// One of a job's threads.
struct Member {
  const ThreadView* view = nullptr;
  const Ladder* ladder = nullptr;
  /// Null until it has been seen at full speed.
  Phase* phase = nullptr;
  /// Its weighted counts in the window that is running, and the slowest step that it has run at.
  ThreadSample counts;
  std::size_t step = 0;
  /// Whether it had a cap in the last sample and in the one before, which may have lingered into the last.
  bool capped = false;
  bool was_capped = false;
  Deviation deviation;
};

/// A job's threads, and which of them behave alike now.
class JobPhases {
 public:
  /// In the order of their clock domains.
  std::span<Member> members() const { return members_; }
  void set_members(std::span<Member> members);
  std::span<Phase* const> all() const { return {phases_.data(), size_}; }
  /// Changes whenever `all()` does.
  std::uint64_t version() const { return version_; }
  /// The age of the largest phase in which a cap might pay, if there is one.
  std::optional<std::int64_t> age() const;
  /// Whether many threads have begun to run since the job was last seen at full speed.
  bool has_newcomers() const {
    return unplaced_ - unplaceable_ > tuning::many_newcomers * static_cast<double>(members_.size());
  }
  /// Whether threads of different phases share a clock.
  bool entangled() const;

  /// Works out each phase's window, and lets go of the members that did not run and of the phases left empty. False
  /// if a cap had not yet come or gone.
  bool end_window(UncoreLag& lag);
  /// After a window at full speed: puts each member into a phase that it resembles, a known one if there is one.
  /// Returns whether any had to leave its phase. A new phase has no age, and the caller starts its estimators.
  bool regroup(PhaseKey key, PhasePool& pool);
  void start_window();
  void clear();

 private:
  void sum_up();
  void compare_members();
  Phase* find(const PhaseKey& key, const Signature& signature, PhasePool& pool);
  void keep_largest();

  std::span<Member> members_;
  /// Regrouping holds the old ones and the new for a moment.
  std::array<Phase*, 2 * tuning::most_phases_at_once> phases_{};
  std::size_t size_ = 0;
  /// Members that ran without a phase: in the last window, and right after the last regrouping.
  double unplaced_ = 0;
  double unplaceable_ = 0;
  std::uint64_t version_ = 1;
};

}  // namespace ecos::budget
