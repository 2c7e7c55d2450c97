#include "ecos/governor/job_control.hpp"

#include <algorithm>
#include <utility>

#include "ecos/governor/job_report.hpp"

namespace ecos::budget {
namespace {

/// The step on a knob, which is 0 for no cap, and the reason.
struct StepChoice {
  std::size_t step = 0;
  Reason reason = Reason::new_phase;
};

StepChoice core_wish_of(const Phase* phase, const ThreadSample& counts) {
  if (!phase) return {0, counts.stall_ratio() < tuning::stall_gate ? Reason::compute_bound : Reason::new_phase};
  const std::size_t step = phase->core_step(phase->step);
  if (!phase->core_open || (step > 0 && phase->traffic.quiet())) return {0, Reason::compute_bound};
  // The budget goes to the uncore.
  if (step == 0 && phase->step > 0) return {0, Reason::budget_spent};
  return {step, phase->reason};
}

StepChoice uncore_wish_of(const Phase* phase) {
  if (!phase) return {0, Reason::new_phase};
  if (caps_uncore(phase->step)) return {phase->step, phase->reason};
  return {0, phase->step > 0 ? Reason::budget_spent : phase->reason};
}

/// In place, since building a `Choice` and copying it takes a sixth of a large node's decision.
void set_wish(Choice& wish, const Ladder& ladder, StepChoice choice) {
  wish.cap.reset();
  if (choice.step > 0) wish.cap.emplace(ladder.limit(choice.step));
  wish.reason = choice.reason;
}

}  // namespace

void JobControl::measure(const Sample& sample, Sockets& sockets, PhasePool& pool) {
  const double weight = schedule_.weight(sample.index);
  ThreadSample total;
  for (Phase* phase : phases_.all()) phase->step_in_force = 0;
  bool uncore_free = false;
  for (Member& member : phases_.members()) {
    const ThreadView& view = *member.view;
    uncore_free = uncore_free || (view.governed && view.uncore_free);
    member.was_capped = std::exchange(member.capped, view.in_force || view.uncore_in_force);
    const std::size_t step = view.governed ? member.ladder->step_of(view.in_force, view.uncore_in_force,
                                                                    member.phase ? member.phase->step : 0)
                                           : 0;
    Phase* averaged = schedule_.steady() || !view.governed ? nullptr : member.phase;
    if (view.running) sockets.add_thread(view.socket, averaged ? averaged->step : step);
    if (!view.governed) continue;
    const ThreadSample& counts = sample.threads[view.cpu];
    total += counts;
    member.counts += counts * weight;
    member.step = std::max(member.step, step);
    if (!averaged) continue;
    averaged->traffic.add(counts, averaged->signature.measure);
    averaged->step_in_force = std::max(averaged->step_in_force, step);
  }
  for (Phase* phase : phases_.all()) {
    pool.use(*phase);
    if (!schedule_.steady()) phase->traffic.end_sample();
  }
  if (std::exchange(uncore_free_, uncore_free) != uncore_free) planning_.discard_plan();
  idle_ = total.valid ? 0 : idle_ + 1;
  running_ = total.valid ? running_ + 1 : 0;
  if (total.valid) steadiness_.observe(Signature::of(total, measure_of(total)));
}

void JobControl::decide(const PolicyInput& input, Sockets& sockets, PhasePool& pool, std::span<ThreadWish> wishes,
                        Effects& effects) {
  const Sample& sample = input.sample;
  const double weight = schedule_.weight(sample.index);
  const std::int64_t length = schedule_.length();
  const bool window_over = schedule_.ends_window(sample.index);
  const bool arrived = !window_over || phases_.end_window(lag_);
  meter(sockets, sample.index, weight);

  Lesson lesson;
  if (window_over && schedule_.whole()) lesson = arrived ? learn(sockets, pool) : learning_.skip_late_window(phases_);
  if (window_over) follow_uncore(sample.index);
  account_.set_window(static_cast<double>(length));
  charge(sample, lesson);
  report(phases_, sample, schedule_.steady() ? lesson : Lesson(), sockets, effects);
  if (!effects.prospects.empty()) report_prospects(phases_, sample, sockets, effects);

  const bool afresh = review(lesson, length);
  if (window_over || afresh) {
    plan(lesson);
    phases_.start_window();
  }
  for (const Member& member : phases_.members()) {
    const auto index = static_cast<std::size_t>(member.view - input.threads.data());
    set_wish(wishes[index].core, *member.ladder, core_wish_of(member.phase, sample.threads[member.view->cpu]));
    set_wish(wishes[index].uncore, *member.ladder, uncore_wish_of(member.phase));
  }
}

int JobControl::patience(int ticks) const {
  if (ticks == 0 || idle_ > 0) return ticks;
  if (!schedule_.steady()) return 0;
  return phases_.age() ? planning_.patience(phases_, schedule_, ticks) : ticks;
}

void JobControl::meter(Sockets& sockets, std::int64_t index, double weight) {
  for (Phase* phase : phases_.all()) {
    // What is known of power rests on the few references and trials, so most planned samples can be spared.
    const bool routine = schedule_.steady() && planning_.purpose() == Purpose::plan && phase->age >= tuning::youth;
    if (!routine || index % tuning::metering_period == 0) sockets.meter(*phase, weight);
  }
}

Lesson JobControl::learn(Sockets& sockets, PhasePool& pool) {
  if (const auto skipped = learning_.skip_if_held_up(phases_, planning_.purpose(), in_step())) return *skipped;
  const auto is_capped = [](const Phase* phase) { return phase->window.position.step > 0; };
  if (std::ranges::any_of(phases_.all(), is_capped)) {
    const bool present = std::ranges::count(phases_.all(), planning_.on_trial()) > 0;
    return learning_.learn_under_caps(phases_, present ? planning_.on_trial() : nullptr);
  }
  const bool steady = schedule_.steady();
  const bool left =
      phases_.regroup({.job = serial_, .era = steady ? steady_era_ : unsteady_era_, .steady = steady}, pool);
  // A new phase has not been metered. This sample can stand for its window, unless the work began in the middle of it.
  for (Phase* phase : phases_.all()) {
    if (phase->age == 0 && steady && running_ > 1) sockets.meter(*phase, 1);
  }
  const double scatter = steady ? 0 : tuning::window_scatter * steadiness_.scatter();
  Lesson lesson = learning_.learn_at_full_speed(phases_, left, std::max(scatter, tuning::first_scatter));
  lesson.repeat = lesson.repeat && planning_.purpose() != Purpose::plan;
  return lesson;
}

void JobControl::follow_uncore(std::int64_t index) {
  std::size_t asked = 0;
  std::size_t got = 0;
  for (const Phase* phase : phases_.all()) {
    asked = std::max(asked, phase->step);
    if (phase->window.position.arrived()) got = std::max(got, phase->window.position.step);
  }
  if (reach_.observe(index, schedule_.length(), asked, got)) planning_.discard_plan();
}

void JobControl::charge(const Sample& sample, const Lesson& lesson) {
  const double samples = idle_ == 0 ? sample.weight : 1;
  const std::span<Phase* const> phases = phases_.all();
  if (idle_ == 0 && !phases.empty()) {
    // The job loses as much as its slowest phase, so that one is charged.
    const auto price_of = [](const Phase* phase) { return phase->estimates[phase->position().step].price; };
    Phase& dearest = **std::ranges::max_element(phases, {}, price_of);
    account_.charge(dearest.charges.add(dearest.position().step, samples, dearest.estimates) + lesson.correction);
    if (lesson.loss) account_.charge((*lesson.loss - price_of(&dearest)) * std::max(samples, account_.window()));
  }
  const auto sees_own_rate_only = [&](const Phase* phase) { return phase->open && !(phase->counts_flops() && polls_); };
  const bool blind = key_.extent == Extent::several_nodes && std::ranges::any_of(phases, sees_own_rate_only);
  // The samples themselves cost time at every clock, so no reference shows it.
  const double overhead = idle_ == 0 ? sample.overhead / sample.elapsed : 0;
  const double budget = std::max(key_.max_slowdown / (1 + key_.max_slowdown) - overhead, 0.0);
  account_.set_budget(budget * (blind ? tuning::blind_share : 1));
  if (idle_ == 0 && (phases_.age() || (phases.empty() && !schedule_.steady()))) {
    account_.earn(samples);
  } else {
    account_.rest(samples);
  }
}

/// Reconsiders how the job is measured. True if it starts afresh, without phases.
bool JobControl::review(const Lesson& lesson, std::int64_t last_length) {
  polls_ = polls_ || lesson.held_up;
  const auto is_a_blend = [](const Phase* phase) { return phase->open && phase->response.scatters_too_much(); };
  if (schedule_.steady() && (lesson.changed || std::ranges::any_of(phases_.all(), is_a_blend)))
    steadiness_.count_change();
  if (schedule_.length() != last_length) {
    for (Phase* phase : phases_.all()) phase->response.progress.doubt_noise();
  }
  // Outside any job, only idling tells where one program ends.
  const bool program_ended = key_.job == 0 && idle_ == tuning::idle_spell;
  if (key_.job == 0 && idle_ == tuning::idle_gap) account_.forget_credit();
  if (program_ended) {
    steadiness_ = {};
    account_ = {};
    polls_ = false;
    ++unsteady_era_;
  }
  const bool switched = steadiness_.steady() != schedule_.steady();
  if (!switched && !program_ended && idle_ != tuning::idle_gap) return false;
  // What was learnt sample by sample before an unsteady spell is not to be trusted after it.
  if (switched || program_ended) ++steady_era_;
  schedule_ = Schedule(steadiness_.steady());
  learning_ = JobLearning(key_.extent == Extent::one_node);
  phases_.clear();
  return true;
}

void JobControl::plan(const Lesson& lesson) {
  stale_windows_ += 1;
  repeats_ = lesson.repeat && phases_.age() ? repeats_ + 1 : 0;
  const Purpose last = planning_.purpose();
  // The uncore makes a reference last longer, and it must do so on all nodes, whichever knob each has been using.
  const bool long_references = in_step() && uncore_free_ && schedule_.steady();
  const bool others_wait = long_references && schedule_.next(0).purpose == Purpose::common_reference;
  const bool may_repeat = is_reference(last) || !(learning_.needs_reference() || others_wait);
  if (repeats_ > 0 && repeats_ <= tuning::most_repeats && may_repeat) return;

  if (planning_.outdated(phases_, schedule_, account_)) {
    update_estimates();
    if (uncore_free_ && planning_.move_base(phases_, account_)) update_estimates();
    planning_.replan(phases_, schedule_, account_, in_step());
  }
  planning_.choose(phases_, schedule_, account_, learning_.needs_reference());
  if (long_references && is_reference(planning_.purpose()) && !is_reference(last)) lag_.expect_rise();
}

/// Brings each phase's estimates, past charges and trial funds up to date.
void JobControl::update_estimates() {
  for (Phase* phase : phases_.all()) phase->circumstances.extra_loss = 0;
  // The more threads there are, the further one of them strays by chance.
  const double sigmas =
      std::sqrt(2 * std::log(static_cast<double>(phases_.members().size()) + 1)) + tuning::straggler_sigmas;
  for (const Member& member : phases_.members()) {
    if (!member.phase) continue;
    double& extra_loss = member.phase->circumstances.extra_loss;
    extra_loss = std::max(extra_loss, member.deviation.extra_loss(sigmas));
  }
  // A trial of the core clock also shows how late caps take effect, which the uncore's do not.
  const bool try_at_once = phases_.all().size() > 1 || key_.extent == Extent::several_nodes || polls_ || uncore_free_;
  const double windows = std::exchange(stale_windows_, 0);
  const double success = std::min(planning_.saving() / tuning::clear_saving, 1.0);
  const double income = (schedule_.steady() ? tuning::steady_trial_income : tuning::unsteady_trial_income) +
                        tuning::trial_share * account_.budget() * success;
  for (Phase* phase : phases_.all()) {
    // Where flops are counted, one trial tells work that follows the clock from a rank that polls.
    const bool may_poll = phase->counts_flops() && !phase->response.follows_clock() &&
                          (try_at_once || phase->age * schedule_.length() >= tuning::polling_trial_age);
    // Compute-bound work gains most from a slower uncore, so no stall ratio gates that.
    const std::size_t uncore_end = uncore_free_ ? std::min(reach_.end(), phase->key.ladder->size()) : 0;
    phase->core_open = phase->signature.stalls >= tuning::stall_gate || may_poll;
    phase->open = phase->core_open || uncore_end > first_uncore_step;
    phase->estimates = phase->response.estimates(phase->circumstances, phase->core_open, uncore_end);
    account_.charge(phase->charges.revise(phase->estimates, windows));
    phase->trial_funds = std::min(phase->trial_funds + income * windows, tuning::trial_funds);
  }
  polls_ = estimate_polling(phases_) > tuning::evident_polling || polls_;
}

}  // namespace ecos::budget
