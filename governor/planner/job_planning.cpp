#include "ecos/governor/planner/job_planning.hpp"

#include <algorithm>

#include "ecos/governor/survey/survey.hpp"

namespace ecos::budget {
namespace {

using Parts = std::array<Part, tuning::most_phases_at_once>;

Parts parts_of(const JobPhases& phases) {
  const std::span<Phase* const> all = phases.all();
  const auto threads = static_cast<double>(
      std::ranges::count_if(phases.members(), [](const Member& member) { return member.counts.valid; }));
  Parts parts{};
  for (std::size_t i = 0; i < all.size(); ++i) {
    parts.at(i) = {.estimates = &all[i]->estimates,
                   .share = all[i]->window.members / std::max(threads, all[i]->window.members),
                   .base = all[i]->base};
  }
  return parts;
}

}  // namespace

bool JobPlanning::outdated(const JobPhases& phases, const Schedule& schedule, const Account& account) const {
  if (phases.version() != planned_version_ || purpose_ == Purpose::common_reference) return true;
  const std::optional<std::int64_t> age = phases.age();
  if (survey_)
    return age && (purpose_ == Purpose::trial || is_survey_slot(schedule.next(*age), schedule, *age, in_step_));
  return age && (*age < tuning::youth || !schedule.steady() || purpose_ == Purpose::trial ||
                 std::abs(account.allowance() - planned_allowance_) > tuning::replanning_change * account.budget());
}

bool JobPlanning::move_base(const JobPhases& phases, const Account& account) const {
  const std::span<Phase* const> all = phases.all();
  const Parts parts = parts_of(phases);
  const Setting base = best_base(std::span(parts).first(all.size()), survey_ ? survey_budgets[1] : account.budget());
  bool moved = false;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i]->base == base.steps[i]) continue;
    all[i]->rebase(base.steps[i]);
    moved = true;
  }
  return moved;
}

void JobPlanning::replan(const JobPhases& phases, const Schedule& schedule, const Account& account, bool in_step) {
  const std::span<Phase* const> all = phases.all();
  Parts places = parts_of(phases);
  for (std::size_t i = 0; i < all.size(); ++i)
    places.at(i).may_try = (survey_ || all[i]->trial_funds > 0) && schedule.calibrated(all[i]->age);
  const std::span<const Part> parts(places.data(), all.size());
  in_step_ = in_step;
  planned_version_ = phases.version();
  planned_allowance_ = account.allowance();
  // The references lose nothing, which leaves more for the other windows.
  const Limits limits{.allowance = planned_allowance_ / schedule.capped_share(phases.age().value_or(0)),
                      .trial_loss = tuning::trial_risk_budgets * account.budget() + tuning::trial_risk,
                      .in_step = in_step};
  if (!survey_) plan_ = best_plan(parts, limits);
  trial_ = survey_ ? survey(phases, parts, schedule, in_step) : best_trial(parts, plan_, limits);
  if (!trial_ || !phases.entangled()) return;
  // A faster thread on the same clock would defeat the trial.
  auto& steps = trial_->setting.steps;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i]->estimates[steps[trial_->part]].open) steps[i] = std::max(steps[i], steps[trial_->part]);
  }
}

void JobPlanning::choose(JobPhases& phases, const Schedule& schedule, const Account& account, bool needs_reference) {
  const std::span<Phase* const> all = phases.all();
  const std::int64_t age = phases.age().value_or(0);
  // After a surprise, references are as frequent as for a young phase: two kernels can look alike under a cap.
  calm_ = needs_reference ? 0 : calm_ + 1;
  const Slot slot = schedule.next(schedule.steady() ? std::min(age, calm_ / tuning::surprise_slowness) : age);
  const double credit = account.credit();
  Setting planned = runs_slow(slot) ? plan_.slow : plan_.fast;
  if (planned.cost > credit) planned = plan_.fast.cost > credit ? Setting() : plan_.fast;

  Setting setting;
  on_trial_ = nullptr;
  if (is_reference(slot.purpose)) {
    purpose_ = slot.purpose;
  } else if (needs_reference || phases.has_newcomers() || !schedule.calibrated(age)) {
    purpose_ = Purpose::reference;
  } else if (trial_is_due(phases, schedule, slot, account)) {
    purpose_ = Purpose::trial;
    setting = trial_->setting;
    on_trial_ = all[trial_->part];
  } else {
    purpose_ = Purpose::plan;
    setting = planned;
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i]->step = setting.steps[i];
    all[i]->reason = reason_for(*all[i], planned.steps[i], needs_reference || !schedule.calibrated(all[i]->age));
  }
}

int JobPlanning::patience(const JobPhases& phases, const Schedule& schedule, int most) const {
  const std::int64_t age = std::min(phases.age().value_or(0), calm_ / tuning::surprise_slowness);
  if (purpose_ != Purpose::plan || age * tuning::surprise_slowness < tuning::steady_calm) return 0;
  const bool slow = runs_slow(schedule.next(age));
  for (int windows = 0; windows < most; ++windows) {
    const Slot slot = schedule.next(age, windows + 1);
    if (slot.purpose != Purpose::plan || runs_slow(slot) != slow) return windows;
    if (survey_ && is_survey_slot(slot, schedule, *phases.age(), in_step_)) return windows;
  }
  return most;
}

bool JobPlanning::trial_is_due(const JobPhases& phases, const Schedule& schedule, const Slot& slot,
                               const Account& account) const {
  if (!trial_) return false;
  if (survey_)
    return is_survey_slot(slot, schedule, phases.age().value_or(0), in_step_) &&
           survey_affords(phases, *trial_, account);
  const Phase& phase = *phases.all()[trial_->part];
  const Estimate& estimate = phase.estimates[trial_->setting.steps[trial_->part]];
  const bool eager = phase.age < tuning::youth ? !estimate.tried || (slot.spare && !in_step_)
                                               : !estimate.tried && !in_step_ && phase.key.steady;
  return (eager || slot.purpose == Purpose::trial) && estimate.price <= account.credit() &&
         (phase.key.steady || account.can_bear(phase.response.clock.most_lost(trial_->setting.steps[trial_->part])));
}

Reason JobPlanning::reason_for(const Phase& phase, std::size_t planned_step, bool settling) const {
  if (!phase.open) return Reason::compute_bound;
  if (&phase == on_trial_) return Reason::probing;
  if (survey_) return phase.step > 0 ? Reason::probing : Reason::surveying;
  if (phase.step > 0) return phase.polling > tuning::mostly_waiting ? Reason::waiting : Reason::within_budget;
  if (settling) return Reason::new_phase;
  if (planned_step > 0) return Reason::reference;
  return plan_.could_save ? Reason::budget_spent : Reason::no_saving;
}

}  // namespace ecos::budget
