#include "ecos/governor/job_report.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

double blend(const Position& at, double at_step, double before) { return at_step + (before - at_step) * at.lateness; }

/// The uncore's cap stays in a quiet sample.
double exposure_of(const Phase& phase) { return caps_uncore(phase.position().step) ? 1 : phase.traffic.exposure(); }

double loss_of(const Phase& phase, const Lesson& lesson) {
  if (lesson.held_up) return lesson.loss.value_or(0);
  // The cap met unknown code, whose stalls are all that there is to go by.
  if (lesson.changed && lesson.loss) {
    return std::max(1 - phase.window.counts.clock() / phase.signature.clock, 0.0) *
           (1 - phase.window.counts.stall_ratio());
  }
  const Position at = phase.position();
  const double loss = blend(at, phase.estimates[at.step].loss, phase.estimates[at.from].loss);
  return std::min(loss * exposure_of(phase), std::max(loss, phase.response.clock.most_lost(at.step)));
}

std::optional<double> power_effect_of(const Phase& phase) {
  const Position at = phase.position();
  if (at.step > 0 && !phase.response.metered()) return std::nullopt;
  const Estimator& power = phase.response.power;
  return blend(at, power.effect(at.step), power.effect(at.from)) * exposure_of(phase);
}

}  // namespace

double estimate_polling(const JobPhases& phases) {
  // The ranks of a job mostly run the same code, so the phase with the fewest instructions a flop polls least.
  const Phase* leanest = nullptr;
  for (const Phase* phase : phases.all()) {
    if (phase->counts_flops() && (!leanest || phase->signature.instructions < leanest->signature.instructions))
      leanest = phase;
  }
  if (!leanest) return 0;
  const double useful = leanest->waiting.useful_instructions().value_or(leanest->signature.instructions);
  double most = 0;
  for (Phase* phase : phases.all()) {
    phase->polling = phase->waiting.share(useful);
    most = std::max(most, phase->polling.value_or(0));
  }
  return most;
}

void report(const JobPhases& phases, const Sample& sample, const Lesson& lesson, Sockets& sockets, Effects& effects) {
  double loss = 0;
  for (Phase* phase : phases.all()) {
    loss = std::max(loss, loss_of(*phase, lesson));
    phase->power_effect = power_effect_of(*phase);
  }
  for (const Member& member : phases.members()) {
    const ThreadView& view = *member.view;
    effects.time_lost[view.cpu] = view.running ? loss : 0;
    if (!view.running) continue;
    const Phase* phase = view.governed ? member.phase : nullptr;
    const bool at_its_step = phase != nullptr && (!phase->key.steady || member.step == phase->window.position.step);
    sockets.add_effect(view.socket, loss, at_its_step ? phase->power_effect : 0);
    if (!phase) continue;
    ThreadProgress& progress = effects.progress[view.cpu];
    progress.measure = phase->signature.measure;
    if (phase->polling)
      progress.waiting = 1 - (1 - *phase->polling) * std::min(sample.threads[view.cpu].busy / sample.elapsed, 1.0);
  }
}

void report_prospects(const JobPhases& phases, const Sample& sample, const Sockets& sockets, Effects& effects) {
  for (const Member& member : phases.members()) {
    const ThreadView& view = *member.view;
    effects.prospects[view.cpu] =
        view.governed && member.phase != nullptr
            ? member.phase->forecast.add(sockets.thread_power(view.socket) * sample.elapsed, sample.elapsed)
            : Prospect();
  }
}

}  // namespace ecos::budget
