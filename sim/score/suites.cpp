#include "ecos/sim/score/suites.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace ecos::sim {
namespace {

constexpr std::size_t cores = 8;
constexpr double iterations_per_run = 300;
constexpr std::size_t curves_per_hazard = 12;

/// Each CPU on its own.
void add_loners(Scene& scene, const CpuSet& cpus, const Stage& stage) {
  for (const Cpu cpu : cpus) scene.gangs.push_back({{cpu}, {stage}});
}

/// Curves that tempt a governor, from the least clock-sensitive to the most.
std::vector<const Curve*> tempting_curves(std::span<const Curve> curves) {
  std::vector<const Curve*> all;
  for (const Curve& curve : curves) {
    if (curve.can_save() && curve.stall_ratio(0, Stalls::tight) > 0.2) all.push_back(&curve);
  }
  std::ranges::stable_sort(all, {}, [](const Curve* curve) { return curve->slowdown(curve->points.size() - 1); });
  if (all.size() <= curves_per_hazard) return all;
  std::vector<const Curve*> spread;
  for (std::size_t i = 0; i < curves_per_hazard; ++i)
    spread.push_back(all[i * (all.size() - 1) / (curves_per_hazard - 1)]);
  return spread;
}

/// The curve with the same clocks for which `cost` is least.
const Curve* partner(const Curve& own, std::span<const Curve> curves, const std::function<double(const Curve&)>& cost) {
  const Curve* best = &own;
  for (const Curve& curve : curves) {
    if (&curve != &own && curve.same_clocks(own) && (best == &own || cost(curve) < cost(*best))) best = &curve;
  }
  return best;
}

double sensitivity(const Curve& curve) { return curve.slowdown(curve.points.size() - 1); }

/// How unlike two curves look at full speed, by instruction and miss rate.
double unlikeness(const Curve& a, const Curve& b) {
  const auto rate = [](const Curve& curve, double count) {
    return std::log(1 + count / curve.points[0].time.count() / curve.cores);
  };
  return std::abs(rate(a, a.points[0].instructions) - rate(b, b.points[0].instructions)) +
         std::abs(rate(a, a.points[0].misses) - rate(b, b.points[0].misses));
}

}  // namespace

Scene steady_scene(const Curve& curve) {
  Scene scene;
  add_loners(scene, CpuSet::range(0, cores), {&curve});
  return scene;
}

Scene Application::scene(Seconds interval) const {
  Gang gang{CpuSet::range(0, cores), {}};
  for (const Curve* kernel : kernels) gang.stages.push_back({kernel, kernel->points.front().time / iterations_per_run});
  return {
      .gangs = {gang}, .samples = std::llround(Seconds(3600) / interval), .interval = interval, .stage_jitter = 0.05};
}

std::vector<Application> find_applications(std::span<const Curve> curves) {
  std::map<std::string, std::vector<const Curve*>> runs;
  for (const Curve& curve : curves) {
    const std::size_t dash = curve.name.rfind('-');
    if (dash == std::string::npos || curve.name.ends_with("-WholeRun")) continue;
    auto& kernels = runs[curve.name.substr(0, dash)];
    if (kernels.empty() || curve.same_clocks(*kernels.front())) kernels.push_back(&curve);
  }
  std::vector<Application> applications;
  for (const auto& [name, kernels] : runs) {
    if (kernels.size() < 5) continue;
    Curve whole{.name = name};
    for (std::size_t point = 0; point < kernels.front()->points.size(); ++point) {
      Seconds time{};
      Energy energy;
      for (const Curve* kernel : kernels) {
        time += kernel->points[point].time;
        energy += kernel->points[point].energy() / kernel->sockets;
      }
      whole.points.push_back({.clock = kernels.front()->points[point].clock, .time = time, .package = energy / time});
    }
    applications.push_back({name, kernels, std::move(whole)});
  }
  return applications;
}

std::vector<Hazard> build_hazards(std::span<const Curve> curves) {
  std::vector<Hazard> hazards;
  const auto add = [&](const std::string& hazard, std::string name, Scene scene) {
    auto found = std::ranges::find(hazards, hazard, &Hazard::name);
    if (found == hazards.end()) found = hazards.insert(found, {hazard, {}});
    found->cases.push_back({std::move(name), std::move(scene)});
  };
  const CpuSet all = CpuSet::range(0, cores);
  for (const Curve* curve : tempting_curves(curves)) {
    const std::string& name = curve->name;
    const Curve* compute = partner(*curve, curves, [](const Curve& other) { return -sensitivity(other); });
    // The hardest neighbour looks the same at full speed and suffers more under a cap.
    const Curve* twin = partner(*curve, curves, [&](const Curve& other) {
      return unlikeness(*curve, other) + (sensitivity(other) > sensitivity(*curve) + 0.1 ? 0 : 100);
    });

    for (const double length : {1, 2, 3, 5, 10, 20, 50, 100}) {
      for (const Curve* other : {compute, twin}) {
        const Gang gang{all, {{curve, Seconds(length)}, {other, Seconds(length)}}};
        add("phases of 1 to 100 samples", fmt::format("{} and {}, {} each", name, other->name, length),
            {.gangs = {gang}, .stage_jitter = 0.05});
      }
    }
    for (const Curve* other : {compute, twin}) {
      const std::string pair = fmt::format("{} and {}", name, other->name);
      add("phases of random length", pair,
          {.gangs = {{all, {{curve, Seconds(20)}, {other, Seconds(20)}}}}, .stage_jitter = 0.95});
      Scene neighbours;
      add_loners(neighbours, {0, 1, 2, 4, 5, 6}, {curve});
      add_loners(neighbours, {3, 7}, {other});
      add("unlike jobs on one socket", pair, neighbours);
      Scene siblings{.threads_per_core = 2};
      add_loners(siblings, all, {curve});
      add_loners(siblings, CpuSet::range(cores, cores), {other});
      add("unlike SMT siblings", pair, siblings);
      add("a job that starts on a capped core", pair,
          {.gangs = {{all, {{curve, Seconds(300), false}, {other}}}}, .samples = 900});
    }

    Scene straggler;
    add_loners(straggler, {0}, {curve});
    add_loners(straggler, CpuSet::range(1, cores - 1), {.counts = false});
    add("a straggler among spinning peers", name, straggler);
    add("64 nodes at a barrier, sleeping", name, {.gangs = {{all, {{curve}}}}, .nodes = 64});
    add("64 nodes at a barrier, spinning", name, {.gangs = {{all, {{curve}}, true}}, .nodes = 64});
    add("64 nodes at a barrier, spinning, without Slurm", name,
        {.gangs = {{all, {{curve}}, true}}, .nodes = 64, .size_known = false});
    Scene noisy = steady_scene(*curve);
    noisy.noise = 5;
    add("five times the noise", name, noisy);
  }

  static const std::vector<Curve> models = model_curves();
  for (const Curve& curve : models) {
    if (curve.name.ends_with("-latency")) add("latency-bound code (modelled)", curve.name, steady_scene(curve));
  }
  return hazards;
}

}  // namespace ecos::sim
