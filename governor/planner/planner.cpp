#include "ecos/governor/planner/planner.hpp"

#include <algorithm>
#include <tuple>

namespace ecos::budget {
namespace {

double cost_of(const Estimate& estimate) { return estimate.price + estimate.risk; }

/// Works out the rest of a setting from its steps. `changed` stands in for one part's estimate.
Setting evaluate(std::span<const Part> parts, const Setting& chosen, std::size_t part = 0,
                 const Estimate* changed = nullptr) {
  Setting setting{chosen.steps};
  double loss_spread = 0;
  double variance = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Estimate& estimate = changed && i == part ? *changed : (*parts[i].estimates)[setting.steps[i]];
    if (estimate.loss >= setting.loss) loss_spread = estimate.loss_spread;
    setting.loss = std::max(setting.loss, estimate.loss);
    setting.cost = std::max(setting.cost, cost_of(estimate));
    setting.power += parts[i].share * (estimate.power - 1);
    variance += parts[i].share * estimate.power_spread * parts[i].share * estimate.power_spread;
  }
  setting.spread = std::sqrt(variance + loss_spread * loss_spread);
  return setting;
}

/// As much time at `slow` as the allowance pays for.
Plan share_time(const Setting& fast, const Setting& slow, double allowance) {
  const double share = slow.cost <= allowance ? 1 : (allowance - fast.cost) / (slow.cost - fast.cost);
  const auto mean = [&](double a, double b) { return a + (b - a) * share; };
  return {fast, slow, share, mean(fast.power, slow.power) / (1 - mean(fast.loss, slow.loss))};
}

using Frontier = std::array<Setting, tuning::most_phases_at_once * max_steps>;

/// Fills `frontier` with the settings in which each part draws least for some cost, cheapest first, and counts them.
std::size_t find_frontier(std::span<const Part> parts, Frontier& frontier) {
  const auto cautious_power = [](const Estimate& each) { return each.power + tuning::caution * each.power_spread; };
  std::size_t size = 0;
  for (frontier[size++] = {};; ++size) {
    const Setting& last = frontier[size - 1];
    std::optional<std::pair<std::size_t, std::size_t>> next;
    double least = 1e300;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const Estimates& estimates = *parts[part].estimates;
      const double present = cautious_power(estimates[last.steps[part]]);
      for (std::size_t step = 1; step < max_steps; ++step) {
        const Estimate& estimate = estimates[step];
        if (!estimate.tried || cost_of(estimate) >= least || cautious_power(estimate) >= present) continue;
        least = cost_of(estimate);
        next = {part, step};
      }
    }
    if (!next) return size;
    frontier[size] = last;
    frontier[size].steps[next->first] = static_cast<std::uint8_t>(next->second);
    frontier[size] = evaluate(parts, frontier[size]);
  }
}

bool safe(const Estimate& estimate, const Limits& limits) {
  return estimate.loss + estimate.loss_spread <= limits.trial_loss;
}

/// The new step that a trial would go to, or 0. It depends on progress alone, which all nodes of a job see alike.
std::size_t next_step(const Estimates& estimates, const Limits& limits) {
  std::size_t next = 1;
  while (next < max_steps && (estimates[next].tried || !estimates[next].open)) ++next;
  if (next == max_steps) return 0;
  if (estimates[next - 1].loss >= limits.allowance) return safe(estimates[next], limits) ? next : 0;
  const std::size_t reach = std::min(next + tuning::trial_reach, max_steps);
  while (next + 1 < reach && estimates[next + 1].open && safe(estimates[next + 1], limits)) ++next;
  return next;
}

/// The energy of the best plan with this step, if it turns out better than expected.
double hoped_energy(std::span<const Part> parts, std::size_t part, std::size_t step, const Plan& plan,
                    double allowance) {
  Estimate hope = (*parts[part].estimates)[step];
  hope.price = hope.loss = std::max(hope.loss - tuning::optimism * hope.loss_spread, 0.0);
  hope.power -= tuning::optimism * hope.power_spread;
  const Setting beside_fast = evaluate(parts, plan.fast, part, &hope);
  const Setting beside_slow = evaluate(parts, plan.slow, part, &hope);
  return std::min({share_time({}, beside_fast, allowance).energy, share_time(plan.fast, beside_fast, allowance).energy,
                   share_time(plan.fast, beside_slow, allowance).energy});
}

Trial trial_of(std::span<const Part> parts, std::size_t tried_part, std::size_t tried_step) {
  Trial trial{tried_part, {}};
  const double unnoticed = std::max((*parts[tried_part].estimates)[tried_step].loss / 2, tuning::unnoticed_loss);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (std::size_t step = 1; step < max_steps; ++step) {
      const Estimate& estimate = (*parts[part].estimates)[step];
      const bool harmless = estimate.tried && estimate.loss + estimate.loss_spread <= unnoticed;
      if (part == tried_part ? step == tried_step : harmless)
        trial.setting.steps[part] = static_cast<std::uint8_t>(step);
    }
  }
  return trial;
}

}  // namespace

Plan best_plan(std::span<const Part> parts, const Limits& limits) {
  Frontier frontier;
  const std::size_t size = find_frontier(parts, frontier);
  // One node that takes noise for a saving slows them all.
  const double significance = limits.in_step ? tuning::significance_in_step : tuning::significance;
  Plan best;
  double least = 1;
  bool could_save = false;
  std::size_t affordable = 0;
  for (std::size_t slow = 1; slow < size; ++slow) {
    const Setting& setting = frontier[slow];
    if (setting.cost <= limits.allowance) affordable = slow;
    if (setting.energy() + significance * setting.spread + tuning::least_return * setting.loss >= 1) continue;
    could_save = true;
    for (std::size_t fast = affordable == slow ? slow : 0; fast <= affordable; ++fast) {
      const bool gap = fast + 1 < slow;
      if (gap && limits.in_step) continue;
      const Plan plan = share_time(frontier[fast], setting, limits.allowance);
      const double doubt = plan.fast.spread + (plan.slow.spread - plan.fast.spread) * plan.slow_share;
      const double score = plan.energy + tuning::caution * doubt + (gap ? tuning::least_gain : 0);
      if (score >= least) continue;
      least = score;
      best = plan;
    }
  }
  best.could_save = could_save;
  return best;
}

std::optional<Trial> best_trial(std::span<const Part> parts, const Plan& plan, const Limits& limits) {
  // New steps come first, then those that might save most.
  std::optional<std::tuple<bool, double, std::size_t, std::size_t>> best;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const Estimates& estimates = *parts[part].estimates;
    const std::size_t next = next_step(estimates, limits);
    const std::size_t slow = plan.slow.steps[part];
    for (std::size_t step = 1; step < max_steps && parts[part].may_try; ++step) {
      const Estimate& estimate = estimates[step];
      const bool planned =
          step == plan.fast.steps[part] || (step == slow && plan.slow_share > tuning::self_measuring_share);
      const bool again = estimate.tried && !planned && safe(estimate, limits) && (!limits.in_step || step <= slow + 1);
      if (!again && (estimate.tried || !estimate.open || step > next)) continue;
      const double energy = hoped_energy(parts, part, step, plan, limits.allowance);
      const std::tuple candidate(again, energy, part, again ? step : next);
      if (energy < plan.energy - tuning::least_gain * parts[part].share && (!best || candidate < *best))
        best = candidate;
    }
  }
  return best ? std::optional(trial_of(parts, std::get<2>(*best), std::get<3>(*best))) : std::nullopt;
}

}  // namespace ecos::budget
