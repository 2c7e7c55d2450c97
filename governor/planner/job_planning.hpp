#pragma once

#include <limits>

#include "ecos/governor/budget/account.hpp"
#include "ecos/governor/phases/job_phases.hpp"
#include "ecos/governor/planner/planner.hpp"
#include "ecos/governor/planner/schedule.hpp"

namespace ecos::budget {

/// Chooses each of a job's next windows: a reference, a trial, or a part of the plan.
class JobPlanning {
 public:
  /// In a survey, the plan is always full speed.
  explicit JobPlanning(bool survey) : survey_(survey) {}

  /// What the window that is running is for, and the phase whose trial it is.
  Purpose purpose() const { return purpose_; }
  Phase* on_trial() const { return on_trial_; }

  /// Whether the plan must be made anew. Doing so after every sample would change caps more often than it helps.
  bool outdated(const JobPhases& phases, const Schedule& schedule, const Account& account) const;
  void discard_plan() { planned_version_ = 0; }
  /// Chooses the steps of the core clock at which the uncore's are to run. True if that changed any.
  bool move_base(const JobPhases& phases, const Account& account) const;
  /// From the phases' present estimates. With `in_step`, other nodes may be choosing too, and the job waits for the
  /// slowest, so the plan keeps to what all of them are likely to choose.
  void replan(const JobPhases& phases, const Schedule& schedule, const Account& account, bool in_step);
  /// Sets each phase's step and reason.
  void choose(JobPhases& phases, const Schedule& schedule, const Account& account, bool needs_reference);
  /// How many of the next windows, up to `most`, will run like the one that was just chosen.
  int patience(const JobPhases& phases, const Schedule& schedule, int most) const;

  /// What the plan is expected to save, as a share of energy.
  double saving() const { return 1 - plan_.energy; }

 private:
  bool runs_slow(const Slot& slot) const { return slot.turn >= 1 - plan_.slow_share; }
  bool trial_is_due(const JobPhases& phases, const Schedule& schedule, const Slot& slot, const Account& account) const;
  Reason reason_for(const Phase& phase, std::size_t planned_step, bool settling) const;

  bool survey_;
  Plan plan_;
  std::optional<Trial> trial_;
  bool in_step_ = false;
  std::uint64_t planned_version_ = 0;
  double planned_allowance_ = 0;
  Purpose purpose_ = Purpose::reference;
  /// Windows since the last that did not fit.
  std::int64_t calm_ = std::numeric_limits<std::int32_t>::max();
  Phase* on_trial_ = nullptr;
};

}  // namespace ecos::budget
