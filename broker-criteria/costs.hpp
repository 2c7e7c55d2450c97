#pragma once

#include "ecos/broker-criteria/options.hpp"

namespace ecos::criteria {

/// A placement's criteria, in seconds, joules and core-hours.
struct Costs {
  std::optional<double> time;
  std::optional<double> energy;
  std::optional<double> core_hours;
};

/// Orders placements; less is better.
struct Merit {
  /// Criteria that have a weight and no value.
  int unknown = 0;
  /// The weighted logarithms of the others.
  double score = 0;

  auto operator<=>(const Merit&) const = default;
};

/// With `tie_weight`, the criteria that have no weight count that little, so that they settle ties.
Merit merit_of(const Costs& costs, const Objective& objective, double tie_weight = 0);

/// One plan of one task, and the rules that any placement of it must keep.
class Problem {
 public:
  Problem(const Task& task, const Plan& plan, Seconds now) : task_(task), plan_(plan), now_(now) {}

  const Plan& plan() const { return plan_; }
  const Objective& objective() const { return task_.objective; }

  /// `chosen` holds an option for each kernel.
  std::optional<Seconds> run(std::span<const Option* const> chosen) const;
  /// The plan's time without its margin.
  Seconds busy() const { return plan_.margin < plan_.time ? plan_.time - plan_.margin : plan_.time; }
  std::optional<EnergyEstimate> energy(std::span<const Option* const> chosen) const;
  /// Fails, with the reason, if the options break a rule together.
  Result<Costs> costs(std::span<const Option* const> chosen) const;

  /// Fails if the option's nodes go down before a job that starts after `delay` has reached its time limit.
  Result<> check_downtimes(const Option& option, Seconds delay) const;
  /// Fails if a cost is over its limit, or has a limit and is unknown.
  Result<> check_limits(const Costs& costs) const;

 private:
  static Result<> check_sites(std::span<const Option* const> chosen, std::optional<Power> plan_power);

  const Task& task_;
  const Plan& plan_;
  Seconds now_;
};

}  // namespace ecos::criteria
