#include "ecos/broker/plan/planner.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace ecos::broker {
namespace {

constexpr std::size_t dense_range = 64;
constexpr double most_combinations = 200'000;

/// By kernel: what it can do on one node type.
using KernelChoices = std::vector<std::vector<ScalingPoint>>;

std::vector<ScalingPoint> predict_kernel(const ModelKernel& kernel, const TypeKey& place,
                                         const std::vector<std::int64_t>& counts) {
  const auto measured = kernel.measured.find(place);
  std::vector<ScalingPoint> points;
  if (measured == kernel.measured.end()) return points;
  const ScalingCurve curve(measured->second);
  const double scale = kernel.iterations / kernel.measured_iterations;
  for (const std::int64_t cores : counts) {
    const auto point = curve.at(cores);
    if (point)
      points.push_back({cores, point->time * scale,
                        point->energy ? std::optional(*point->energy * scale) : std::nullopt, point->extrapolated});
  }
  return points;
}

class TypePlanner {
 public:
  TypePlanner(const ModelTask& task, const criteria::Site& site, const criteria::NodeType& type)
      : task_(task), site_(site), type_(type), place_(site.name, type.name) {}

  /// The kernels that lack measurements here.
  std::vector<std::string> predict() {
    const auto sized =
        std::ranges::count_if(task_.kernels, [](const ModelKernel& kernel) { return kernel.counts.size() > 1; });
    const auto each = static_cast<std::size_t>(std::pow(most_combinations, 1 / std::max<double>(sized, 1)));
    std::vector<std::string> missing;
    for (const ModelKernel& kernel : task_.kernels) {
      const std::vector<std::int64_t> counts = spread_counts(counts_on(task_, kernel, site_, type_), each);
      std::vector<ScalingPoint>& points = choices_.emplace_back(predict_kernel(kernel, place_, counts));
      if (!points.empty() || counts.empty()) continue;
      if (needs_measuring(task_, kernel)) missing.push_back(kernel.id);
      if (!needs_measuring(task_, kernel)) points = {{counts.front()}};
    }
    return missing;
  }

  void combine(std::vector<PredictedPlan>& plans) {
    if (chosen_.size() == choices_.size()) {
      if (auto plan = evaluate()) plans.push_back(std::move(*plan));
      return;
    }
    for (const ScalingPoint& point : choices_[chosen_.size()]) {
      chosen_.push_back(&point);
      combine(plans);
      chosen_.pop_back();
    }
  }

 private:
  std::optional<PredictedPlan> evaluate() const {
    PredictedPlan plan{.place = place_, .energy = Energy(), .node_cores = type_.cores};
    std::int64_t cores = 0;
    std::int64_t nodes = 0;
    Seconds busy{};
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      const ScalingPoint& point = *chosen_[i];
      plan.cores.push_back(task_.kernels[i].helper ? 0 : point.cores);
      cores += plan.cores.back();
      nodes += (plan.cores.back() + type_.cores - 1) / type_.cores;
      busy += point.time * static_cast<double>(point.cores);
      plan.extrapolated = plan.extrapolated || point.extrapolated;
      if (point.time.count() > 0)
        plan.energy = plan.energy && point.energy ? std::optional(*plan.energy + *point.energy) : std::nullopt;
    }
    // Another task's kernels take no time in this one.
    plan.time = Seconds(task_.time.value([&](const std::string& name) {
      const auto kernel = std::ranges::find(task_.kernels, name, &ModelKernel::id);
      return kernel == task_.kernels.end()
                 ? 0
                 : chosen_[static_cast<std::size_t>(kernel - task_.kernels.begin())]->time.count();
    }));
    const bool sound = plan.time.count() > 0 && plan.time < std::chrono::years(9);
    if (!sound || cores < task_.least_cores || cores > task_.most_cores || nodes > type_.nodes) return std::nullopt;
    plan.efficiency = busy / (plan.time * static_cast<double>(cores));
    return plan;
  }

  const ModelTask& task_;
  const criteria::Site& site_;
  const criteria::NodeType& type_;
  TypeKey place_;
  KernelChoices choices_;
  std::vector<const ScalingPoint*> chosen_;
};

/// As in the report, efficiency only orders the fastest plans: the most efficient of all would be a serial run.
void keep_best(std::vector<PredictedPlan>& plans, const PlannerSettings& settings) {
  std::ranges::stable_sort(plans, {}, [&](const PredictedPlan& plan) {
    const double energy = plan.energy ? plan.energy->si() : std::numeric_limits<double>::infinity();
    const double time = plan.time > Seconds(0) ? plan.time.count() : std::numeric_limits<double>::infinity();
    return settings.order == PlanOrder::energy ? std::pair(energy, time) : std::pair(time, energy);
  });
  // Nearly the same size on the same nodes would give the broker no real choice.
  std::vector<PredictedPlan> best;
  for (const PredictedPlan& plan : plans) {
    const auto alike = [&](const PredictedPlan& better) {
      return better.place == plan.place &&
             std::ranges::equal(better.cores, plan.cores, [](std::int64_t a, std::int64_t b) {
               return std::max(a, b) * 5 <= std::min(a, b) * 6;
             });
    };
    if (best.size() < settings.best && std::ranges::none_of(best, alike)) best.push_back(plan);
  }
  plans = std::move(best);
}

}  // namespace

bool task_can_use(const ModelTask& task, const criteria::Site& site, const criteria::NodeType& type) {
  const auto within = [](const std::vector<std::string>& names, const std::string& name) {
    return names.empty() || name.empty() || std::ranges::find(names, name) != names.end();
  };
  const auto here = [&](const criteria::NodeChoice& place) {
    return place.site == site.name && (place.node_type.empty() || place.node_type == type.name);
  };
  return site.unavailable.empty() && type.cores > 0 && within(task.limits.sites, site.name) &&
         within(task.limits.partitions, type.partition) &&
         std::ranges::all_of(task.kernels, [&](const ModelKernel& kernel) {
           return kernel.places.empty() || std::ranges::any_of(kernel.places, here);
         });
}

bool needs_measuring(const ModelTask& task, const ModelKernel& kernel) { return task.time.names().contains(kernel.id); }

std::vector<std::int64_t> counts_on(const ModelTask& task, const ModelKernel& kernel, const criteria::Site& site,
                                    const criteria::NodeType& type) {
  if (kernel.helper) return {kernel.counts.front()};
  const auto measured = kernel.measured.find({site.name, type.name});
  const auto notable = [&](std::int64_t cores) {
    return cores % type.cores == 0 || std::has_single_bit(static_cast<std::uint64_t>(cores)) ||
           cores == kernel.counts.front() ||
           (measured != kernel.measured.end() &&
            std::ranges::find(measured->second, cores, &ScalingPoint::cores) != measured->second.end());
  };
  const std::int64_t most =
      std::min(task.most_cores, std::min(type.nodes, type.max_nodes.value_or(type.nodes)) * type.cores);
  std::vector<std::int64_t> counts;
  for (const std::int64_t count : kernel.counts) {
    const std::int64_t cores = kernel.counts_nodes ? count * type.cores : count;
    if (cores <= most && (kernel.counts.size() <= dense_range || notable(cores))) counts.push_back(cores);
  }
  return counts;
}

std::vector<std::int64_t> spread_counts(const std::vector<std::int64_t>& counts, std::size_t most) {
  if (counts.size() <= most) return counts;
  std::set<std::int64_t> picked{counts.back()};
  const double ratio = static_cast<double>(counts.back()) / static_cast<double>(counts.front());
  for (std::size_t i = 0; i + 1 < most; ++i) {
    const double wanted =
        static_cast<double>(counts.front()) * std::pow(ratio, static_cast<double>(i) / static_cast<double>(most - 1));
    picked.insert(*std::ranges::lower_bound(counts, std::llround(wanted)));
  }
  return {picked.begin(), picked.end()};
}

Result<PlannedTask> plan_task(const ModelTask& task, std::span<const criteria::Site> sites,
                              const PlannerSettings& settings) {
  PlannedTask planned{&task};
  bool usable = false;
  for (const criteria::Site& site : sites) {
    if (!site.unavailable.empty())
      planned.notes.push_back(fmt::format("{} is left out: {}", site.name, site.unavailable));
    for (const criteria::NodeType& type : site.node_types) {
      if (!task_can_use(task, site, type)) continue;
      usable = true;
      TypePlanner planner(task, site, type);
      const std::vector<std::string> missing =
          task.piloted ? plan_pilots(task, site, type, planned.plans) : planner.predict();
      if (!missing.empty())
        planned.notes.push_back(fmt::format("{}/{}: no measurements of {}", site.name, type.name, join(missing, ", ")));
      if (!task.piloted) planner.combine(planned.plans);
      keep_best(planned.plans, settings);
    }
  }
  if (settings.order == PlanOrder::efficiency)
    std::ranges::stable_sort(planned.plans, std::greater(), &PredictedPlan::efficiency);
  if (!planned.plans.empty()) return planned;

  std::string text = fmt::format("task {} has no plan", quote(task.id));
  for (const std::string& note : planned.notes) text += '\n' + printable(note);
  if (!usable) return fail("{}\nno node type of the sites file is available to all its kernels", text);
  if (planned.notes.empty())
    return fail("{}\nno size from {} to {} cores fits a node type", text, task.least_cores, task.most_cores);
  return fail("{}\nmeasure them with --benchmark, or give a file with --measurements", text);
}

}  // namespace ecos::broker
