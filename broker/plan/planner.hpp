#pragma once

#include <span>

#include "ecos/base/parse.hpp"
#include "ecos/broker-criteria/site.hpp"
#include "ecos/broker/plan/application.hpp"

namespace ecos::broker {

enum class PlanOrder : std::uint8_t { time, energy, efficiency };
inline constexpr Names<PlanOrder, 3> plan_order_names{{"time", "energy", "efficiency"}};

struct PlannerSettings {
  PlanOrder order = PlanOrder::time;
  std::size_t best = 3;
  /// Added to each plan's time, so that its job does not meet the time limit.
  Seconds margin{1800};
};

/// All kernels of a task on one node type, since coupling them across types costs more than it gains.
struct PredictedPlan {
  TypeKey place;
  /// Parallel to the task's kernels; zero for a helper. Of a piloted task, only those of the whole pilot.
  std::vector<std::int64_t> cores;
  /// Without the margin. Zero if it is unknown, which only a pilot's can be.
  Seconds time{};
  std::optional<Energy> energy;
  /// The share of the allocated core time in which kernels run.
  double efficiency = 0;
  bool extrapolated = false;
  std::int64_t node_cores = 1;
};

struct PlannedTask {
  const ModelTask* task = nullptr;
  /// The best first.
  std::vector<PredictedPlan> plans;
  /// Node types that were passed over, and why.
  std::vector<std::string> notes;
};

/// Fails, naming the kernels that lack measurements, if there is no plan.
Result<PlannedTask> plan_task(const ModelTask& task, std::span<const criteria::Site> sites,
                              const PlannerSettings& settings);

/// Adds the plans of a piloted task on a node type. Gives kernels that lack measurements there.
std::vector<std::string> plan_pilots(const ModelTask& task, const criteria::Site& site, const criteria::NodeType& type,
                                     std::vector<PredictedPlan>& plans);

/// Whether all the task's kernels can run on the node type.
bool task_can_use(const ModelTask& task, const criteria::Site& site, const criteria::NodeType& type);
/// Whether the task's time depends on the kernel.
bool needs_measuring(const ModelTask& task, const ModelKernel& kernel);
/// The core counts worth trying there. Of a dense range: whole nodes, powers of two and what has been measured.
std::vector<std::int64_t> counts_on(const ModelTask& task, const ModelKernel& kernel, const criteria::Site& site,
                                    const criteria::NodeType& type);
/// At most `most` of the counts, the first and last among them, about evenly spaced in their logarithms.
std::vector<std::int64_t> spread_counts(const std::vector<std::int64_t>& counts, std::size_t most);

}  // namespace ecos::broker
