#include "ecos/broker-criteria/costs.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"

namespace ecos::criteria {
namespace {

/// What an unknown criterion without a weight counts as: more than the logarithm of any real cost.
constexpr double unknown_logarithm = 100;

double charged_cores(std::span<const Option* const> chosen) {
  double cores = 0;
  for (const Option* option : chosen) cores += static_cast<double>(option->charged);
  return cores;
}

}  // namespace

Merit merit_of(const Costs& costs, const Objective& objective, double tie_weight) {
  Merit merit;
  const auto add = [&](const Criterion& criterion, std::optional<double> cost) {
    if (criterion.weight <= 0) {
      if (tie_weight > 0) merit.score += tie_weight * (cost ? std::log(*cost) : unknown_logarithm);
    } else if (cost) {
      merit.score += criterion.weight * std::log(*cost);
    } else {
      ++merit.unknown;
    }
  };
  add(objective.time, costs.time);
  add(objective.energy, costs.energy);
  add(objective.core_hours, costs.core_hours);
  return merit;
}

std::optional<Seconds> Problem::run(std::span<const Option* const> chosen) const {
  if (plan_.open && chosen.size() == 1 && chosen.front()->recorded_run) {
    return plan_.time > Seconds(0) ? std::min(plan_.time, *chosen.front()->recorded_run) : chosen.front()->recorded_run;
  }
  return plan_.time > Seconds(0) ? std::optional(busy()) : std::nullopt;
}

std::optional<EnergyEstimate> Problem::energy(std::span<const Option* const> chosen) const {
  const std::optional<Seconds> time = run(chosen);
  const bool recorded = time && std::ranges::all_of(chosen, &Option::recorded);
  if (!recorded && plan_.energy > Energy()) return EnergyEstimate{plan_.energy, EnergySource::plan};
  if (!time) return std::nullopt;
  EnergyEstimate sum;
  for (const Option* option : chosen) {
    if (!option->draw) return std::nullopt;
    const EnergyEstimate& draw = *option->draw;
    sum.energy += draw.energy * time->count();
    sum.platform += draw.platform * time->count();
    sum.source = std::max(sum.source, draw.source);
    sum.scope = std::max(sum.scope, draw.scope);
    sum.spread = std::max(sum.spread, draw.spread);
  }
  return sum;
}

Result<Costs> Problem::costs(std::span<const Option* const> chosen) const {
  const std::optional<Seconds> time = run(chosen);
  const std::optional<EnergyEstimate> estimate = energy(chosen);
  const bool from_plan = time && estimate && estimate->source == EnergySource::plan;
  ECOS_TRY(check_sites(chosen, from_plan ? std::optional(estimate->energy / *time) : std::nullopt));

  Seconds delay{};
  for (const Option* option : chosen) delay = std::max(delay, option->delay());
  for (const Option* option : chosen) ECOS_TRY(check_downtimes(*option, delay));

  const std::optional<Seconds>& run_limit = objective().run_limit;
  if (run_limit && time > run_limit) return fail("it runs for {}, and the limit is {}", show(time), show(run_limit));
  Costs costs;
  if (time) costs = {(delay + *time).count(), std::nullopt, charged_cores(chosen) * time->count() / 3600};
  if (estimate) costs.energy = estimate->energy.si();
  ECOS_TRY(check_limits(costs));
  return costs;
}

Result<> Problem::check_sites(std::span<const Option* const> chosen, std::optional<Power> plan_power) {
  for (const Option* option : chosen) {
    std::int64_t nodes = 0;
    Power power;
    for (const Option* other : chosen) {
      if (other->type == option->type) nodes += other->nodes;
      if (other->site != option->site || !option->site->power_limit) continue;
      if (plan_power) power += *plan_power * (static_cast<double>(other->charged) / charged_cores(chosen));
      if (!plan_power && other->draw) power += other->draw->energy / Seconds(1);
    }
    if (nodes > option->type->nodes && (nodes > option->nodes || !option->accepted)) {
      return fail("it does not fit: its kernels need {} nodes, and {} has {}", nodes, place_of(*option),
                  option->type->nodes);
    }
    if (option->site->power_limit && power > *option->site->power_limit) {
      return fail("it draws {}, and the power limit of {} is {}", show(power), printable(option->site->name),
                  show(option->site->power_limit));
    }
  }
  return {};
}

Result<> Problem::check_downtimes(const Option& option, Seconds delay) const {
  const Seconds start = now_ + delay;
  for (const Downtime& downtime : option.site->downtimes) {
    const auto& types = downtime.node_types;
    const bool concerned = types.empty() || std::ranges::find(types, option.type->name) != types.end();
    const bool inside =
        option.reservation != nullptr && std::ranges::count(downtime.reservations, option.reservation->name) > 0;
    if (concerned && !inside && start < downtime.to && (start >= downtime.from || start + plan_.time > downtime.from)) {
      return fail("it would run into the downtime of {} from {} to {}", printable(option.site->name),
                  format_date(downtime.from), format_date(downtime.to));
    }
  }
  return {};
}

Result<> Problem::check_limits(const Costs& costs) const {
  const auto check = [](std::string_view name, const Criterion& criterion, std::optional<double> cost,
                        const auto& write) {
    if (!criterion.limit || (cost && *cost <= *criterion.limit)) return Result<>();
    if (!cost)
      return Result<>(fail("its {} is unknown, so the limit of {} cannot be checked", name, write(*criterion.limit)));
    return Result<>(fail("its {} of {} is over the limit of {}", name, write(*cost), write(*criterion.limit)));
  };
  ECOS_TRY(
      check("time to completion", objective().time, costs.time, [](double value) { return show(Seconds(value)); }));
  ECOS_TRY(check("energy", objective().energy, costs.energy, [](double value) { return show(joules(value)); }));
  return check("cost", objective().core_hours, costs.core_hours,
               [](double value) { return fmt::format("{:.1f} core-hours", value); });
}

}  // namespace ecos::criteria
