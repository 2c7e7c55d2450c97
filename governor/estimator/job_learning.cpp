#include "ecos/governor/estimator/job_learning.hpp"

#include <algorithm>
#include <utility>

#include "ecos/governor/estimator/evidence.hpp"

namespace ecos::budget {
namespace {

const Estimate& estimate_of(const Phase& phase) { return phase.estimates[phase.window.position.step]; }

double most_lost(std::span<Phase* const> phases) {
  double most = 0;
  for (const Phase* phase : phases) most = std::max(most, phase->most_lost());
  return most;
}

/// Learns the phase's progress if it can have set the pace, and otherwise only checks it. False if its rate jumped.
bool learn_or_check_rate(Phase& phase, const Phase* on_trial, double slowest_loss) {
  const Estimate& estimate = estimate_of(phase);
  const bool capped = phase.window.position.step > 0;
  // All phases share the uncore, so none can be kept from setting the pace.
  if (caps_uncore(phase.window.position.step)) return learn_progress(phase);
  if (on_trial) return &phase == on_trial || (capped && !estimate.tried) ? learn_progress(phase) : true;
  if (capped && estimate.loss + estimate.loss_spread >= slowest_loss) return learn_progress(phase);
  return rate_fits(phase, slowest_loss + tuning::unnoticed_loss);
}

}  // namespace

Lesson JobLearning::skip_late_window(const JobPhases& phases) const {
  // A late cap lasts as much longer as it began later, so its price still holds, unless its phase has ended.
  return {.loss = needs_reference_ ? std::optional(most_lost(phases.all())) : std::nullopt, .repeat = true};
}

std::optional<Lesson> JobLearning::skip_if_held_up(JobPhases& phases, Purpose purpose, bool in_step) {
  const std::span<Phase* const> all = phases.all();
  if (alone_ || purpose == Purpose::common_reference || all.empty()) return std::nullopt;
  Lesson lesson;
  if (std::ranges::all_of(all, [](const Phase* phase) { return held_up(*phase); }))
    lesson = {.loss = measured_loss(*all.front()), .held_up = true};
  // No node's trials cost that much for long. Then the program has gone into a phase in which it waits more.
  long_waits_ = lesson.loss > tuning::long_wait ? long_waits_ + 1 : 0;
  // A wait too short to be sure of would still lower the level, if an uncapped window passed for a reference.
  const auto merely_uncapped = [](const Phase* phase) {
    return phase->open && phase->window.position.step == 0 && looks_unchanged(*phase) && rate_fits(*phase, 0);
  };
  const bool doubtful = in_step && purpose == Purpose::plan && std::ranges::all_of(all, merely_uncapped);
  const bool skipped = lesson.held_up ? long_waits_ <= tuning::most_long_waits : doubtful;
  if (!skipped) return std::nullopt;

  // Where no cap is considered, a wait is no sign that others have one.
  if (!phases.age()) lesson.loss.reset();
  needs_reference_ = false;
  stretch_ = {};
  for (Phase* phase : all) {
    ++phase->age;
    phase->response.progress.pass();
  }
  return lesson;
}

double JobLearning::audit(const CappedStretch& stretch, const Phase& now, bool left) {
  if (!now.signature.misses_like(stretch.signature) || now.signature.measure != stretch.signature.measure) return 0;
  const double lost = std::min(1 - stretch.signature.rate / now.window.rate, stretch.most_lost);
  // The program's own rate may have jumped, at no fault of the cap's.
  if (stretch.jumped) return left ? 0 : std::max(lost, stretch.expected_loss) - stretch.most_lost;
  // Or faster code may have begun, at some time in the stretch, and the cap have hidden that.
  const double excess = lost - stretch.expected_loss;
  return excess > tuning::rate_jump ? excess * stretch.windows / 2 : 0;
}

Lesson JobLearning::learn_at_full_speed(JobPhases& phases, bool left, double scatter) {
  const CappedStretch stretch = std::exchange(stretch_, {});
  Lesson lesson{.changed = left && (!needs_reference_ || stretch.jumped)};
  needs_reference_ = false;
  if (stretch.windows > 0 && phases.all().size() == stretch.phases)
    lesson.correction = audit(stretch, *phases.all().front(), left);
  for (Phase* phase : phases.all()) {
    // A cap that an earlier job or phase left may still have held the clock down at first.
    const bool faster = phase->window.counts.clock() > phase->signature.clock * (1 + tuning::clock_resolution);
    if (phase->age == 0 || (phase->age == 1 && faster)) {
      const auto member = std::ranges::find(phases.members(), phase, &Member::phase);
      start_estimators(*phase, member->view->neighbourhood_stalls, scatter);
    }
    learn_progress(*phase);
    if (!learn_power(*phase)) lesson.repeat = true;
    ++phase->age;
  }
  return lesson;
}

Lesson JobLearning::learn_under_caps(JobPhases& phases, Phase* on_trial) {
  const std::span<Phase* const> all = phases.all();
  double slowest_loss = 0;
  for (const Phase* phase : all) slowest_loss = std::max(slowest_loss, estimate_of(*phase).loss);
  const bool same_code = std::ranges::all_of(all, [](const Phase* phase) { return looks_unchanged(*phase); });
  const bool explained = same_code && std::ranges::all_of(all, [&](Phase* phase) {
                           return learn_or_check_rate(*phase, on_trial, slowest_loss);
                         });

  Lesson lesson{.changed = !same_code};
  for (Phase* phase : all) {
    double& exit_rate = phase->circumstances.exit_rate;
    const double memory = std::clamp<double>(static_cast<double>(phase->age), tuning::frame, tuning::exit_memory);
    if (phase->key.steady) exit_rate += ((same_code ? 0 : 1) - exit_rate) / memory;
    if (!explained) continue;
    ++phase->age;
    if (phase->window.position.step > 0 && !learn_power(*phase) && phase == on_trial) lesson.repeat = true;
  }
  if (on_trial)
    on_trial->trial_funds -=
        same_code ? on_trial->response.loss(on_trial->window.position.step) : on_trial->most_lost();
  const Phase& first = *all.front();
  stretch_ = same_code && first.key.steady ? CappedStretch{stretch_.windows + 1,
                                                           all.size(),
                                                           Signature::of(first.window.counts, first.signature.measure),
                                                           slowest_loss,
                                                           most_lost(all),
                                                           !explained}
                                           : CappedStretch();
  if (explained) return lesson;

  // Nothing is known about what came instead, so the worst is assumed.
  needs_reference_ = true;
  lesson.loss = most_lost(all);
  for (const Phase* phase : all) {
    if (same_code && caps_uncore(phase->window.position.step))
      lesson.loss = std::max(*lesson.loss, measured_loss(*phase));
  }
  return lesson;
}

}  // namespace ecos::budget
