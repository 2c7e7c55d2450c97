#include <algorithm>

#include "ecos/sim/score/suites/suites.hpp"

namespace ecos::sim {
namespace {

constexpr std::size_t cores = 8;
constexpr std::size_t most_tempting_curves = 12;

}  // namespace

void add_case(std::vector<Family>& families, const std::string& family, std::string name, Scene scene) {
  auto found = std::ranges::find(families, family, &Family::name);
  if (found == families.end()) found = families.insert(found, {family, {}});
  found->cases.push_back({std::move(name), std::move(scene)});
}

Scene steady_scene(const Curve& curve) {
  Scene scene;
  for (Cpu cpu = 0; cpu < cores; ++cpu) scene.gangs.push_back({{cpu}, {stage_of(&curve)}});
  return scene;
}

Scene lockstep_scene(std::vector<Stage> stages, std::optional<Polling> polling) {
  return {.gangs = {{CpuSet::range(0, cores), std::move(stages), polling}}};
}

std::vector<const Curve*> tempting_curves(std::span<const Curve> curves) {
  std::vector<const Curve*> all;
  for (const Curve& curve : curves) {
    if (curve.can_save() && curve.stall_ratio(0, Stalls::tight) > 0.2) all.push_back(&curve);
  }
  std::ranges::stable_sort(all, {}, &Curve::sensitivity);
  if (all.size() <= most_tempting_curves) return all;
  std::vector<const Curve*> spread;
  for (std::size_t i = 0; i < most_tempting_curves; ++i)
    spread.push_back(all[i * (all.size() - 1) / (most_tempting_curves - 1)]);
  return spread;
}

}  // namespace ecos::sim
