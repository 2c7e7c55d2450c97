#include <map>

#include "ecos/sim/score/suites/suites.hpp"

namespace ecos::sim {

Scene Application::scene(Seconds interval) const {
  constexpr double iterations_per_run = 300;
  std::vector<Stage> stages;
  for (const Curve* kernel : kernels)
    stages.push_back(stage_of(kernel, kernel->points.front().time / iterations_per_run));
  Scene scene = lockstep_scene(std::move(stages));
  scene.samples = std::llround(Seconds(3600) / interval);
  scene.interval = interval;
  scene.under_slurm = true;
  scene.stage_jitter = 0.05;
  return scene;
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

}  // namespace ecos::sim
