#include "ecos/governor/progress/waiting.hpp"

#include <algorithm>

#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

void Waiting::observe(std::size_t step, const ThreadSample& counts) {
  Costs& costs = costs_[step];
  costs.windows = std::min(costs.windows + 1, tuning::scatter_memory);
  const double weight = 1 / costs.windows;
  const double per_flop = 1 / counts.flops;
  costs.instructions += (counts.instructions * per_flop - costs.instructions) * weight;
  costs.cycles += (counts.cycles * per_flop - costs.cycles) * weight;
  costs.stall_cycles += (counts.stall_cycles * per_flop - costs.stall_cycles) * weight;
  costs.clock += (counts.clock() - costs.clock) * weight;
}

bool Waiting::explains(std::size_t step, const ThreadSample& counts, double shortfall) const {
  // A lower core clock never adds polling, so for a new step the next faster one gives a bound. A lower uncore can.
  while (step > 0 && !caps_uncore(step) && costs_[step].windows == 0) --step;
  return costs_[step].windows > 0 && counts.instructions - counts.flops * costs_[step].instructions >
                                         tuning::held_up_polling * tuning::slowest_polling * shortfall * counts.cycles;
}

const Waiting::Costs* Waiting::best_contrast() const {
  const Costs* best = nullptr;
  double most = 0;
  for (const Costs& costs : costs_) {
    const double fall = costs_[0].windows > 0 ? 1 - costs.clock / costs_[0].clock : 0;
    const double information = std::min(costs.windows, costs_[0].windows) * fall * fall;
    if (fall < tuning::clock_resolution || information <= most) continue;
    most = information;
    best = &costs;
  }
  return best;
}

std::optional<double> Waiting::useful_instructions() const {
  const Costs& full = costs_[0];
  const Costs* capped = best_contrast();
  if (!capped) return std::nullopt;
  const double polled = (full.instructions - capped->instructions) / (1 - capped->clock / full.clock);
  return full.instructions - std::clamp(polled, 0.0, full.instructions);
}

std::optional<double> Waiting::share(double useful) const {
  const Costs& full = costs_[0];
  const Costs* capped = best_contrast();
  if (!capped) return std::nullopt;
  // Polling does not stall, so the instructions and the unstalled cycles that a cap removes give the loop's speed.
  const double fewer_cycles = (full.cycles - full.stall_cycles) - (capped->cycles - capped->stall_cycles);
  const double speed = fewer_cycles > 0 ? (full.instructions - capped->instructions) / fewer_cycles : 0;
  const double polled = full.instructions - std::min(std::max(useful, *useful_instructions()), capped->instructions);
  return std::clamp(polled / std::clamp(speed, tuning::slowest_polling, tuning::fastest_polling) / full.cycles, 0.0,
                    1.0);
}

}  // namespace ecos::budget
