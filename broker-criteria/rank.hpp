#pragma once

#include <span>
#include <string_view>

#include "ecos/broker-criteria/estimates.hpp"
#include "ecos/broker-criteria/task.hpp"

namespace ecos::criteria {

/// From the most trusted to the least.
enum class EnergySource : std::uint8_t { records, plan, monitoring, site };
std::string_view name_of(EnergySource source);

/// Always for whole nodes.
struct EnergyEstimate {
  Energy energy;
  /// The least trusted source that went into it.
  EnergySource source = EnergySource::records;
  /// What that source covers. For `package`, `platform` is the part of `energy` that was added to convert it.
  Scope scope = Scope::node;
  Energy platform;
  /// Relative; nothing where the source gives a single figure.
  std::optional<double> spread;
};

struct Placement {
  std::string kernel;
  std::vector<std::string> helpers;
  /// The index of its group in the plan.
  std::size_t group = 0;
  std::string site;
  std::string node_type;
  std::string partition;
  std::string reservation;
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  /// Zero unless the plan fixes it.
  std::int64_t cores_per_node = 0;
  bool whole_nodes = false;
  /// The cores that are paid for.
  std::int64_t charged = 0;
  /// Whether the site's scheduler has said that it takes this.
  bool accepted = false;
};

/// A plan with its best placement.
struct Allocation {
  std::string plan;
  /// Its index in the task's plans.
  std::size_t plan_index = 0;
  std::vector<Placement> placements;
  /// Of the kernel that can start last.
  WaitEstimate wait;
  Seconds transfer{};
  /// Without the plan's margin.
  std::optional<Seconds> run;
  /// Whether `run` comes from records, and not from the plan.
  bool run_recorded = false;
  std::optional<EnergyEstimate> energy;
  std::optional<double> core_hours;
  /// The weighted sum of the criteria's logarithms; lower is better. Nothing if a criterion with a weight is unknown.
  std::optional<double> score;
  /// No other allocation is as good in all three criteria and better in one.
  bool pareto = false;
  /// False if the search was cut short, so that the plan may have a better placement.
  bool proven = true;
  std::string explanation;

  std::optional<Seconds> completion() const {
    return run ? std::optional(wait.median + transfer + *run) : std::nullopt;
  }
};

struct Rejection {
  std::string plan;
  std::string reason;
};

struct Ranking {
  /// The best first.
  std::vector<Allocation> allocations;
  std::vector<Rejection> rejected;
};

/// Finds each plan's best placement and orders the plans. A plan's rank against another never depends on a third.
Ranking rank(const Task& task, std::span<const Site> sites, const Estimates& estimates = {});

}  // namespace ecos::criteria
