#include "ecos/governor/estimator/evidence.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

/// A slower uncore lengthens the waits of ranks that poll, and polling does not slow down with it, so an instruction
/// rate can hide the loss. Work takes the same misses at any clock and polling takes none, so those show it.
double true_rate(const Phase& phase) {
  if (phase.counts_flops() || !caps_uncore(phase.window.position.step)) return phase.window.rate;
  const double misses = phase.window.counts.misses / phase.window.counts.instructions;
  const double share = (misses + tuning::negligible_misses) / (phase.signature.misses + tuning::negligible_misses);
  return phase.window.rate * std::min(share, 1.0);
}

Estimator::Residual residual_at(const Phase& phase, const Position& position) {
  return phase.response.progress.residual(position.mix(), std::log(true_rate(phase)));
}

}  // namespace

void start_estimators(Phase& phase, double neighbourhood_stalls, double scatter) {
  phase.signature = Signature::of(phase.window.counts, phase.signature.measure);
  phase.age = 0;
  phase.base = 0;
  const auto outliers = phase.key.steady ? Estimator::Outliers::are_jumps : Estimator::Outliers::are_noise;
  auto& [clock, progress, power] = phase.response;
  clock = StepModel(*phase.key.ladder, phase.signature.clock);
  progress.start(clock.progress_prior(phase.signature.stalls, neighbourhood_stalls, phase.counts_flops()), scatter,
                 outliers);
  power.start(clock.power_prior(), tuning::first_scatter, outliers);
}

bool looks_unchanged(const Phase& phase) {
  if (!phase.window.together || phase.window.rate <= 0) return false;
  if (!phase.key.steady) return true;
  const Signature& known = phase.signature;
  const Signature now = Signature::of(phase.window.counts, known.measure);
  // Polling does not stall, so where it has changed the stalls say nothing.
  const bool trust_stalls = now.polls_like(known, tuning::polling_tolerance);
  if (!now.misses_like(known) || !phase.profile.fits(phase.window.position.step, now, trust_stalls)) return false;
  if (!trust_stalls) return true;
  // Outside its stalls, the same work takes the same cycles at any clock.
  const double unstalled = (1 - known.stalls) * std::min(now.rate / known.rate, 1.0) * (known.clock / now.clock);
  return now.stalls > 1 - unstalled * (1 + tuning::rate_tolerance) - tuning::stall_tolerance;
}

double measured_loss(const Phase& phase) { return 1 - phase.window.rate / std::exp(phase.response.progress.level()); }

bool held_up(const Phase& phase) {
  const Position& position = phase.window.position;
  if (!phase.counts_flops() || phase.window.rate <= 0) return false;
  const auto [error, spread] =
      residual_at(phase, phase.response.progress.measured(position.step) ? position : Position());
  const double sigmas = position.step == 0 ? tuning::held_up_sigmas_uncapped : tuning::held_up_sigmas;
  return error < -sigmas * spread && phase.waiting.explains(position.step, phase.window.counts, 1 - std::exp(error)) &&
         looks_unchanged(phase);
}

bool rate_fits(const Phase& phase, double others_loss) {
  const auto [error, spread] = residual_at(phase, phase.window.position);
  const double slack = tuning::outlier_sigmas * spread;
  // Waiting lowers a flop rate, and raises an instruction rate.
  return phase.counts_flops() ? error < slack && error > std::log(1 - others_loss) - slack : error > -slack;
}

bool learn_progress(Phase& phase) {
  Estimator& progress = phase.response.progress;
  const Position& position = phase.window.position;
  if (position.step == 0 && phase.key.steady) {
    // Counters do not lie as meters do, so at full speed the level is what they say.
    const auto [error, spread] = residual_at(phase, position);
    if (std::abs(error) > tuning::outlier_sigmas * spread) progress.loosen_level(error);
  }
  if (!progress.observe(position.step, position.mix(), std::log(true_rate(phase)))) return false;
  if (phase.counts_flops()) phase.waiting.observe(position.step, phase.window.counts);
  Signature now = Signature::of(phase.window.counts, phase.signature.measure);
  phase.profile.observe(position.step, now);
  if (position.step > 0) return true;
  // What is left of a late cap is no fall of full speed.
  if (position.lateness > 0) now.clock = phase.signature.clock;
  phase.signature.approach(now);
  // Turbo moves with the load and the temperature.
  const double moved = phase.signature.clock / phase.response.clock.full_speed() - 1;
  if (std::abs(moved) > tuning::clock_noise) {
    phase.response.clock = StepModel(*phase.key.ladder, phase.signature.clock, phase.base);
    progress.loosen_effects(moved);
    // The new doubt is about the samples to come. Charged for the past too, it would stop all saving for minutes.
    for (std::size_t step = 1; step < max_steps; ++step) phase.charges.close(step, phase.estimates);
  }
  return true;
}

bool learn_power(Phase& phase) {
  const auto& [weight, power, steps] = phase.metering;
  if (weight <= 0) return true;
  const double scale = 1 / weight;
  Mix mix;
  for (std::size_t step = 1; step < max_steps; ++step) mix.add(step, steps[step] * scale);
  return phase.response.power.observe(phase.window.position.step, mix, std::log(power.si() * scale));
}

}  // namespace ecos::budget
