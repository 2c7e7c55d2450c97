#include "ecos/governor/planner/planner.hpp"

#include <algorithm>
#include <tuple>

namespace ecos::budget {
namespace {

double cost_of(const Estimate& estimate) { return estimate.price + estimate.risk; }

/// Works out the rest of a setting from each part's estimate.
Setting evaluate(std::span<const Part> parts, const Setting& chosen, const auto& estimate_of) {
  Setting setting{chosen.steps};
  double loss_spread = 0;
  double variance = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Estimate& estimate = estimate_of(i);
    if (estimate.loss >= setting.loss) loss_spread = estimate.loss_spread;
    setting.loss = std::max(setting.loss, estimate.loss);
    setting.cost = std::max(setting.cost, cost_of(estimate));
    setting.power += parts[i].share * (estimate.power - 1);
    variance += parts[i].share * estimate.power_spread * parts[i].share * estimate.power_spread;
  }
  setting.spread = std::sqrt(variance + loss_spread * loss_spread);
  return setting;
}

Setting evaluate(std::span<const Part> parts, const Setting& chosen) {
  return evaluate(parts, chosen, [&](std::size_t i) { return (*parts[i].estimates)[chosen.steps[i]]; });
}

/// As much time at `slow` as the allowance pays for.
Plan share_time(const Setting& fast, const Setting& slow, double allowance) {
  const double share = slow.cost <= allowance ? 1 : (allowance - fast.cost) / (slow.cost - fast.cost);
  const auto mean = [&](double a, double b) { return a + (b - a) * share; };
  return {fast, slow, share, mean(fast.power, slow.power) / (1 - mean(fast.loss, slow.loss))};
}

/// All parts at this step of the uncore, or at their base if theirs lacks it.
Setting uncore_setting(std::span<const Part> parts, std::size_t step) {
  Setting setting;
  for (std::size_t i = 0; i < parts.size(); ++i)
    setting.steps[i] = static_cast<std::uint8_t>((*parts[i].estimates)[step].open ? step : parts[i].base);
  return setting;
}

using Frontier = std::array<Setting, tuning::most_phases_at_once * first_uncore_step + max_steps>;

/// Fills `frontier` with the settings of the core clock in which each part draws least for some cost, cheapest first,
/// and counts them.
std::size_t find_core_frontier(std::span<const Part> parts, Frontier& frontier) {
  const auto cautious_power = [](const Estimate& each) { return each.power + tuning::caution * each.power_spread; };
  std::size_t size = 0;
  for (frontier[size++] = {};; ++size) {
    const Setting& last = frontier[size - 1];
    std::optional<std::pair<std::size_t, std::size_t>> next;
    double least = 1e300;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const Estimates& estimates = *parts[part].estimates;
      const double present = cautious_power(estimates[last.steps[part]]);
      for (std::size_t step = 1; step < first_uncore_step; ++step) {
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

/// The same for both knobs.
std::size_t find_frontier(std::span<const Part> parts, Frontier& frontier) {
  const std::size_t core_settings = find_core_frontier(parts, frontier);
  std::size_t size = core_settings;
  for (std::size_t step = first_uncore_step; step < max_steps; ++step) {
    const auto tried = [&](const Part& part) { return (*part.estimates)[step].tried; };
    const auto untried = [&](const Part& part) { return (*part.estimates)[step].open && !tried(part); };
    if (std::ranges::any_of(parts, tried) && std::ranges::none_of(parts, untried))
      frontier[size++] = evaluate(parts, uncore_setting(parts, step));
  }
  if (size == core_settings) return size;
  std::ranges::sort(std::span(frontier).first(size).subspan(1), {}, &Setting::cost);
  const auto cautious_energy = [](const Setting& each) { return each.energy() + tuning::caution * each.spread; };
  std::size_t kept = 1;
  for (std::size_t i = 1; i < size; ++i) {
    if (cautious_energy(frontier[i]) < cautious_energy(frontier[kept - 1])) frontier[kept++] = frontier[i];
  }
  return kept;
}

bool safe(const Estimate& estimate, const Limits& limits) {
  return estimate.loss + estimate.loss_spread <= limits.trial_loss;
}

/// The new step of the core clock that a trial would go to, or 0. It depends on progress alone, which all nodes of a
/// job see alike.
std::size_t next_core_step(const Estimates& estimates, const Limits& limits) {
  std::size_t next = 1;
  while (next < first_uncore_step && (estimates[next].tried || !estimates[next].open)) ++next;
  if (next == first_uncore_step) return 0;
  if (estimates[next - 1].loss >= limits.allowance) return safe(estimates[next], limits) ? next : 0;
  const std::size_t reach = std::min(next + tuning::trial_reach, first_uncore_step);
  while (next + 1 < reach && estimates[next + 1].open && safe(estimates[next + 1], limits)) ++next;
  return next;
}

/// The same for the uncore. A cliff can lie between any two of its steps, so none is skipped, and none is tried beyond
/// one that already costs too much.
std::size_t next_uncore_step(const Estimates& estimates, const Limits& limits) {
  std::size_t next = first_uncore_step;
  while (next < max_steps && estimates[next].tried) ++next;
  if (next == max_steps || !estimates[next].open) return 0;
  if (next == first_uncore_step) return next;
  const Estimate& last = estimates[next - 1];
  return last.loss - last.loss_spread < limits.allowance ? next : 0;
}

Estimate hope_for(Estimate estimate) {
  estimate.price = estimate.loss = std::max(estimate.loss - tuning::optimism * estimate.loss_spread, 0.0);
  estimate.power -= tuning::optimism * estimate.power_spread;
  return estimate;
}

/// The energy of the best plan with this step, if it turns out better than expected.
double hoped_energy(std::span<const Part> parts, std::size_t part, std::size_t step, const Plan& plan,
                    double allowance) {
  const Estimate hope = hope_for((*parts[part].estimates)[step]);
  const auto beside = [&](Setting others) {
    if (caps_uncore(step)) others = uncore_setting(parts, step);
    return evaluate(parts, others, [&](std::size_t i) {
      if (i == part) return hope;
      if (caps_uncore(step)) return hope_for((*parts[i].estimates)[others.steps[i]]);
      return (*parts[i].estimates)[caps_uncore(others.steps[i]) ? parts[i].base : others.steps[i]];
    });
  };
  const Setting beside_fast = beside(plan.fast);
  const Setting beside_slow = beside(plan.slow);
  return std::min({share_time({}, beside_fast, allowance).energy, share_time(plan.fast, beside_fast, allowance).energy,
                   share_time(plan.fast, beside_slow, allowance).energy});
}

/// Whether a step is at most one beyond the plan's on its knob.
bool near(std::size_t step, std::size_t planned, std::size_t base) {
  if (caps_uncore(step)) return step <= std::max(planned + 1, first_uncore_step);
  return step <= (caps_uncore(planned) ? base : planned) + 1;
}

Trial trial_of(std::span<const Part> parts, std::size_t tried_part, std::size_t tried_step) {
  if (caps_uncore(tried_step)) return {tried_part, uncore_setting(parts, tried_step)};
  Trial trial{tried_part, {}};
  const double unnoticed = std::max((*parts[tried_part].estimates)[tried_step].loss / 2, tuning::unnoticed_loss);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (std::size_t step = 1; step < first_uncore_step; ++step) {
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
  // Nodes may choose different knobs, and the job then loses the most that any does at each moment.
  const auto has_uncore = [](const Part& part) { return (*part.estimates)[first_uncore_step].open; };
  const double widest_pair =
      std::ranges::any_of(parts, has_uncore) ? tuning::widest_pair_in_step * limits.allowance : 1e300;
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
      if (limits.in_step && (gap || setting.cost - frontier[fast].cost > widest_pair)) continue;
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

Setting best_base(std::span<const Part> parts, double budget) {
  if (budget <= 0) return {};
  // The uncore's first steps save most, so time is worth the more, the less of it the base leaves.
  const auto score = [&](const Setting& each) {
    return each.energy() + tuning::significance * each.spread +
           tuning::uncore_return * each.loss * (1 + each.loss / budget);
  };
  Setting best;
  bool usable = true;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    best.steps[i] = static_cast<std::uint8_t>(parts[i].base);
    usable = usable && (*parts[i].estimates)[parts[i].base].tried;
  }
  best = evaluate(parts, best);
  double least = usable && best.loss <= budget ? score(best) - tuning::least_rebasing_gain : 1e300;
  Frontier frontier;
  for (const Setting& setting : std::span(frontier).first(find_core_frontier(parts, frontier))) {
    if (setting.cost > budget || score(setting) >= least) continue;
    least = score(setting);
    best = setting;
  }
  return best;
}

namespace {

bool measures_itself(const Plan& plan, std::size_t part, std::size_t step) {
  return step == plan.fast.steps[part] ||
         (step == plan.slow.steps[part] && plan.slow_share > tuning::self_measuring_share);
}

/// What a step must promise beyond the plan's `slow` one. The two knobs' savings overlap.
double least_gain(const Plan& plan, std::size_t slow, std::size_t step) {
  return tuning::least_gain + (caps_uncore(step) && !caps_uncore(slow) ? tuning::knob_overlap * (1 - plan.energy) : 0);
}

}  // namespace

std::optional<Trial> best_trial(std::span<const Part> parts, const Plan& plan, const Limits& limits) {
  // New steps come first, and of those the core clock's, on which the uncore's rest. Then those that might save most.
  std::optional<std::tuple<bool, bool, double, std::size_t, std::size_t>> best;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const Estimates& estimates = *parts[part].estimates;
    const std::size_t next_core = next_core_step(estimates, limits);
    const std::size_t next_uncore = next_uncore_step(estimates, limits);
    const std::size_t slow = plan.slow.steps[part];
    for (std::size_t step = 1; step < max_steps && parts[part].may_try; ++step) {
      const Estimate& estimate = estimates[step];
      const std::size_t next = caps_uncore(step) ? next_uncore : next_core;
      // The uncore's first steps may do nothing, and are tried for the sake of the later ones.
      const bool ahead = estimate.open && !estimate.tried && (caps_uncore(step) ? next > 0 : step <= next);
      const bool again = estimate.tried && !measures_itself(plan, part, step) && safe(estimate, limits) &&
                         (!limits.in_step || near(step, slow, parts[part].base));
      if (!again && !ahead) continue;
      const double energy = hoped_energy(parts, part, step, plan, limits.allowance);
      const std::tuple candidate(again, !again && caps_uncore(step), energy, part, again ? step : next);
      if (energy < plan.energy - least_gain(plan, slow, step) * parts[part].share && (!best || candidate < *best))
        best = candidate;
    }
  }
  return best ? std::optional(trial_of(parts, std::get<3>(*best), std::get<4>(*best))) : std::nullopt;
}

}  // namespace ecos::budget
