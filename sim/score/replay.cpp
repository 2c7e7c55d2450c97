#include "ecos/sim/score/replay.hpp"

#include <set>

#include "ecos/sim/score/baselines.hpp"
#include "ecos/sim/score/peers.hpp"

namespace ecos::sim {
namespace {

std::vector<const Curve*> known_beforehand(const Scene& scene, std::span<const Curve> curves) {
  std::set<const Curve*> own;
  for (const Gang& gang : scene.gangs) {
    for (const Stage& stage : gang.stages) {
      for (const Task& task : stage.tasks) own.insert(task.curve);
    }
  }
  own.erase(nullptr);
  std::vector<const Curve*> known;
  for (const Curve& curve : curves) {
    if (!own.contains(&curve) && curve.cpu == (*own.begin())->cpu && curve.same_clocks(**own.begin()))
      known.push_back(&curve);
  }
  return known;
}

Governor make_governor(const Scene& scene, const SimulatedNodes& nodes, const ReplaySettings& settings) {
  if (settings.policy == Contender::ear) {
    return {nodes.topology(), nodes.domains(),
            make_ear_policy(known_beforehand(scene, settings.known), settings.max_slowdown)};
  }
  if (settings.policy == Contender::geopm)
    return {nodes.topology(), nodes.domains(), make_geopm_policy(known_beforehand(scene, settings.known))};
  if (settings.policy == Contender::stall_clock)
    return {nodes.topology(), nodes.domains(), make_stall_clock_policy(settings.max_slowdown)};
  if (settings.policy == Contender::cuttlefish) return {nodes.topology(), nodes.domains(), make_cuttlefish_policy()};
  return {nodes.topology(), nodes.domains(),
          GovernorSettings{.policy = policy_names(contender_names.of(settings.policy)).value_or(PolicyKind::budget),
                           .survey = settings.policy == Contender::survey,
                           .max_slowdown = settings.max_slowdown,
                           .platform_power = watts(0),
                           .fixed_cap = settings.fixed_cap}};
}

}  // namespace

Outcome replay(const Scene& scene, const ReplaySettings& settings) {
  std::mt19937_64 random(settings.seed);
  ReplayedNodes nodes(scene, settings.instruments, random());
  // Jobs start at any time of day.
  const LoopTiming timing{.interval = scene.interval,
                          .first_index = static_cast<std::int64_t>(random() % 1'000'000'000),
                          .cap_delay = scene.cap_delay};
  ClosedLoop loop(nodes, timing, [&] { return make_governor(scene, nodes, settings); });
  for (Constraint& constraint : loop.constraints()) {
    if (scene.under_slurm) constraint = {.job = 1, .nodes = scene.nodes};
  }

  const std::function<void(Sample&)> falsify = [&](Sample& sample) {
    for (std::optional<Power>& power : sample.socket_power) {
      if (power) power = *power * (1 + scene.false_reading->error);
    }
  };
  for (std::int64_t sample = 0; sample < scene.samples; ++sample)
    loop.tick(scene.false_reading && scene.false_reading->sample == sample ? falsify : nullptr);
  return {nodes.truth(), loop.estimated_slowdown(), loop.estimated_saving(), loop.transitions(),
          loop.surveyed_saving()};
}

double best_single_clock_saving(Scene scene, double max_slowdown) {
  scene.noise = 0;
  const ReplayedNodes uncapped(scene, {}, 1);
  double best = 0;
  for (const Frequency clock : uncapped.clocks()) {
    ReplayedNodes nodes(scene, {}, 1);
    for (std::size_t node = 0; node < nodes.count(); ++node) {
      for (std::size_t core = 0; core < nodes.topology().cores.size(); ++core) nodes.set_cap(node, core, clock);
    }
    nodes.advance(scene.interval * scene.samples);
    if (nodes.truth().worst_slowdown <= max_slowdown) best = std::max(best, nodes.truth().saving);
  }
  return best;
}

}  // namespace ecos::sim
