#pragma once

#include "ecos/governor/phases/job_phases.hpp"
#include "ecos/governor/planner/schedule.hpp"

namespace ecos::budget {

/// What follows from a window for the job's account and its next window.
struct Lesson {
  /// The share of time that it lost, where that is not what its steps are thought to cost.
  std::optional<double> loss;
  /// It waited for another node.
  bool held_up = false;
  /// Time, in samples, that earlier windows have been charged too little.
  double correction = 0;
  /// The job went into another phase.
  bool changed = false;
  /// It could not be used, and is worth repeating.
  bool repeat = false;
};

/// Decides which of a job's phases learn from a window. Ranks that wait for each other all progress like the slowest,
/// on this node or another, so only the slowest one's rate shows what its step costs.
class JobLearning {
 public:
  /// `alone` says that the job is known to have no other node.
  explicit JobLearning(bool alone) : alone_(alone) {}

  /// Until the job has been seen at full speed again, its phases do not describe it.
  bool needs_reference() const { return needs_reference_; }

  /// A cap had not yet come or gone.
  Lesson skip_late_window(const JobPhases& phases) const;
  /// If the job waited for another node, which is not to be learnt from. In a common reference no node is capped.
  std::optional<Lesson> skip_if_held_up(JobPhases& phases, Purpose purpose, bool in_step);
  /// After regrouping, in which `left` says that a thread left its phase. `scatter` is the first guess for new phases.
  Lesson learn_at_full_speed(JobPhases& phases, bool left, double scatter);
  /// `on_trial` is the phase whose trial it was, or null.
  Lesson learn_under_caps(JobPhases& phases, Phase* on_trial);

 private:
  /// The capped windows since the last reference, which the next one checks.
  struct CappedStretch {
    double windows = 0;
    /// In the last of them: how many phases there were, and the first one's signature.
    std::size_t phases = 0;
    Signature signature;
    double expected_loss = 0;
    double most_lost = 0;
    /// Its rate was unexpected, and it has been charged the worst.
    bool jumped = false;
  };

  /// Returns the time, in samples, that the stretch has been charged too little, as the reference after it shows.
  static double audit(const CappedStretch& stretch, const Phase& now, bool left);

  bool alone_;
  bool needs_reference_ = false;
  int long_waits_ = 0;
  CappedStretch stretch_;
};

}  // namespace ecos::budget
