// Plans for Heterogeneous Multiscale Computing. The pilot's own schedule, simulated, gives their times.
#include "ecos/broker/pilot/schedule/schedule.hpp"
#include "ecos/broker/plan/planner.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t pilot_sizes = 8;
/// The last steps of a longer run of micro models are all that differs, so more are not simulated.
constexpr double most_simulated_runs = 20'000;

/// A kernel's measured run on so many cores.
std::optional<ScalingPoint> run_of(const ModelKernel& kernel, const TypeKey& place, std::int64_t cores) {
  const auto measured = kernel.measured.find(place);
  return measured == kernel.measured.end() ? std::nullopt : ScalingCurve(measured->second).at(cores);
}

void add_energy(PredictedPlan& plan, const std::optional<Energy>& energy, double times) {
  plan.energy = plan.energy && energy ? std::optional(*plan.energy + *energy * times) : std::nullopt;
}

/// Adds the micro models' runs to the plan. Fails if one is not measured.
Result<Seconds> add_micro_runs(const ModelTask& task, PredictedPlan& plan) {
  const ModelKernel& micro = task.micro();
  const double steps = &micro == task.kernels.data() ? 1 : std::ceil(task.kernels.front().iterations);
  const double runs = std::max(std::round(micro.iterations / steps), 1.0);
  const double simulated = std::min(runs, most_simulated_runs);
  const double repeats = steps * runs / simulated;
  Shares nodes;
  std::int64_t held = task.macro_cores();
  for (std::int64_t left = plan.cores.front(); left > 0; left -= plan.node_cores) {
    const std::int64_t own = std::min(left, plan.node_cores);
    if (own > held) nodes.push_back({std::to_string(nodes.size()), own - held});
    held = std::max<std::int64_t>(held - own, 0);
  }
  Schedule schedule(nodes);
  ECOS_TRY(schedule.add({{.name = "micro",
                          .iterates = true,
                          .count = std::llround(simulated),
                          .shape = {{micro.counts.front(), micro.counts.back()}}}}));
  std::map<std::int64_t, std::optional<ScalingPoint>> by_cores;
  bool measured = true;
  const SimulatedRun run = simulate(schedule, [&](TaskIndex, std::int64_t cores) {
    if (!by_cores.contains(cores)) by_cores[cores] = run_of(micro, plan.place, cores);
    const ScalingPoint point = by_cores[cores].value_or(ScalingPoint());
    measured = measured && by_cores[cores];
    plan.extrapolated = plan.extrapolated || point.extrapolated;
    add_energy(plan, point.energy, repeats / micro.measured_iterations);
    return point.time / micro.measured_iterations;
  });
  if (!measured) return fail("{}", micro.id);
  plan.time += run.makespan * repeats;
  return run.core_time * repeats;
}

/// The macro model and the micro models take turns. Fails with the name of a kernel that is not measured.
Result<PredictedPlan> predict_pilot(const ModelTask& task, PredictedPlan plan) {
  plan.energy = Energy();
  Seconds busy = ECOS_TRY(add_micro_runs(task, plan));
  for (const ModelKernel& kernel : task.kernels) {
    if (kernel.helper || &kernel == &task.micro()) continue;
    const auto point = run_of(kernel, plan.place, kernel.counts.front());
    if (!point) return fail("{}", kernel.id);
    const double scale = kernel.iterations / kernel.measured_iterations;
    plan.time += point->time * scale;
    busy += point->time * scale * static_cast<double>(point->cores);
    add_energy(plan, point->energy, scale);
  }
  plan.efficiency = busy / (plan.time * static_cast<double>(plan.cores.front()));
  return plan;
}

}  // namespace

std::int64_t ModelTask::macro_cores() const {
  std::int64_t cores = 0;
  for (const ModelKernel& kernel : kernels) cores += kernel.helper || &kernel == &micro() ? 0 : kernel.counts.front();
  return std::max<std::int64_t>(cores, 1);
}

std::vector<std::string> plan_pilots(const ModelTask& task, const criteria::Site& site, const criteria::NodeType& type,
                                     std::vector<PredictedPlan>& plans) {
  const std::int64_t least = std::max(task.least_cores, task.macro_cores() + task.micro().counts.front());
  const std::int64_t most =
      std::min(task.most_cores, std::min(type.nodes, type.max_nodes.value_or(type.nodes)) * type.cores);
  std::vector<std::int64_t> sizes;
  for (std::int64_t cores = (least + type.cores - 1) / type.cores * type.cores; cores <= most; cores += type.cores)
    sizes.push_back(cores);
  if (sizes.empty() && least <= most) sizes.push_back(most);
  for (const std::int64_t cores : spread_counts(sizes, pilot_sizes)) {
    PredictedPlan bare{.place = {site.name, type.name}, .cores = {cores}, .node_cores = type.cores};
    const Result<PredictedPlan> plan = predict_pilot(task, bare);
    if (plan) {
      plans.push_back(*plan);
      continue;
    }
    // A pilot adapts to whatever it gets, so it can run unmeasured, at the largest size that the application allows.
    bare.cores = {sizes.back()};
    plans.push_back(std::move(bare));
    return {plan.error().message};
  }
  return {};
}

}  // namespace ecos::broker
