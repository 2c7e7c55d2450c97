#include "ecos/ecosd/books/steps.hpp"

#include <algorithm>

namespace ecos {
namespace {

Energy gain_of(const StepUsage& step, const Usage& before, const Usage& now) {
  const auto gained = [](std::optional<Energy> from, std::optional<Energy> to) {
    return std::max(to.value_or(Energy()) - from.value_or(Energy()), Energy());
  };
  const auto share = [](double part, double whole) { return whole > 0 ? std::min(part / whole, 1.0) : 0; };
  const Energy all = gained(before.total(), now.total());
  const Energy gpus = std::min(gained(before.energy[EnergyDomain::gpu], now.energy[EnergyDomain::gpu]), all);
  return (all - gpus) * share(step.unshown.cpus, now.weights.cpus - before.weights.cpus) +
         gpus * share(step.unshown.gpus, now.weights.gpus - before.weights.gpus);
}

Energy total_of(const StepUsage& step, const Usage& job) {
  Energy total;
  for (const EnergyDomain domain : energy_domains) {
    if (job.counts(domain)) total += step.energy[domain];
  }
  return std::max(total, Energy());
}

}  // namespace

void show_steps(std::span<StepUsage> steps, const Usage& before, const Usage& now) {
  for (StepUsage& step : steps) {
    step.shown += gain_of(step, before, now);
    step.unshown = {};
  }
}

std::vector<StepRecord> exact_steps(std::span<const StepUsage> steps, const Usage& job) {
  std::vector<StepRecord> records;
  for (const StepUsage& step : steps) {
    records.push_back({.step = step.step ? step_name(*step.step) : std::string(later_steps),
                       .count = step.count,
                       .start = step.start_date,
                       .elapsed_s = step.elapsed,
                       .exit_status = step.exit_status,
                       .energy_j = job.total() ? std::optional(total_of(step, job)) : std::nullopt,
                       .estimated_saving_j = job.estimated_saving(step.effects),
                       .estimated_slowdown = job.estimated_slowdown(step.effects)});
  }
  return records;
}

std::vector<StepRecord> public_steps(std::span<const StepUsage> steps, const Usage& shown, const Usage& job) {
  std::vector<StepRecord> records = exact_steps(steps, job);
  Energy sum;
  for (const StepUsage& step : steps) sum += step.shown + gain_of(step, shown, job);
  // The job's total may have fallen since a step was shown its part.
  const double scale = job.total() && sum > *job.total() ? *job.total() / sum : 1;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Energy energy = (steps[i].shown + gain_of(steps[i], shown, job)) * scale;
    const Energy exact = total_of(steps[i], job);
    CapEffects effects = steps[i].effects;
    effects.saved = exact > Energy() ? energy * (effects.saved / exact) : Energy();
    records[i].estimated_saving_j = job.estimated_saving(effects);
    records[i].energy_j =
        job.total() && (energy > Energy() || exact == Energy()) ? std::optional(energy) : std::nullopt;
    if (!records[i].energy_j && effects.touched) records[i].estimated_saving_j.reset();
  }
  return records;
}

}  // namespace ecos
