#include <algorithm>
#include <functional>

#include "ecos/sim/score/suites/suites.hpp"

namespace ecos::sim {
namespace {

/// Each CPU on its own.
void add_loners(Scene& scene, const CpuSet& cpus, const Stage& stage) {
  for (const Cpu cpu : cpus) scene.gangs.push_back({{cpu}, {stage}});
}

Scene alternating(std::vector<Stage> stages, double jitter, std::optional<Polling> polling = std::nullopt) {
  Scene scene = lockstep_scene(std::move(stages), polling);
  scene.stage_jitter = jitter;
  return scene;
}

/// The curve with the same clocks for which `cost` is least.
const Curve* partner(const Curve& own, std::span<const Curve> curves, const std::function<double(const Curve&)>& cost) {
  const Curve* best = &own;
  for (const Curve& curve : curves) {
    if (&curve != &own && curve.same_clocks(own) && (best == &own || cost(curve) < cost(*best))) best = &curve;
  }
  return best;
}

/// How unlike two curves look at full speed, by instruction and miss rate.
double unlikeness(const Curve& a, const Curve& b) {
  const auto rate = [](const Curve& curve, double count) {
    return std::log(1 + count / curve.points[0].time.count() / curve.cores);
  };
  return std::abs(rate(a, a.points[0].instructions) - rate(b, b.points[0].instructions)) +
         std::abs(rate(a, a.points[0].misses) - rate(b, b.points[0].misses));
}

/// Two kinds of work, one after the other or side by side.
void add_pair_hazards(std::vector<Family>& hazards, const Curve* curve, const Curve* other) {
  const std::string pair = fmt::format("{} and {}", curve->name, other->name);
  const auto phases = [&](double length, double jitter) {
    return alternating({stage_of(curve, Seconds(length)), stage_of(other, Seconds(length))}, jitter);
  };
  for (const double length : {1, 2, 3, 5, 10, 20, 50, 100})
    add_case(hazards, "phases of 1 to 100 samples", fmt::format("{}, {} each", pair, length), phases(length, 0.05));
  add_case(hazards, "phases of random length", pair, phases(20, 0.95));
  for (const double delay : {0.5, 1.5}) {
    Scene late = phases(50, 0.5);
    late.cap_delay = delay;
    add_case(hazards, "caps that take effect late", fmt::format("{}, by {} samples", pair, delay), late);
  }

  Scene neighbours;
  add_loners(neighbours, {0, 1, 2, 4, 5, 6}, stage_of(curve));
  add_loners(neighbours, {3, 7}, stage_of(other));
  add_case(hazards, "unlike jobs on one socket", pair, neighbours);
  Scene siblings{.threads_per_core = 2};
  add_loners(siblings, CpuSet::range(0, 8), stage_of(curve));
  add_loners(siblings, CpuSet::range(8, 8), stage_of(other));
  add_case(hazards, "unlike SMT siblings", pair, siblings);
  Scene successor = lockstep_scene({{{{curve}}, Seconds(300), false}, stage_of(other)});
  successor.samples = 900;
  add_case(hazards, "a job that starts on a capped core", pair, successor);

  for (const auto& [floating, integer] : {std::pair(curve, other), std::pair(other, curve)}) {
    const std::string name = fmt::format("{}, without flops {}", floating->name, integer->name);
    const Task copying{.curve = integer, .flops_per_instruction = 0};
    for (const double load : {0.7, 1.0}) {
      Stage stage{std::vector<Task>(8, {floating})};
      stage.tasks[0] = copying;
      stage.tasks[0].load = load;
      add_case(hazards, "an integer or copying thread beside floating-point ones",
               fmt::format("{} at a load of {}", name, load), lockstep_scene({stage}, Polling()));
    }
    for (const double length : {0.1, 2.0, 30.0}) {
      add_case(hazards, "a phase of copying in floating-point code", fmt::format("{} for {} samples", name, length),
               alternating({stage_of(floating, Seconds(2 * length)), {{copying}, Seconds(length)}}, 0.2, Polling()));
    }
  }
}

void add_rank_hazards(std::vector<Family>& hazards, const Curve* curve) {
  Scene straggler;
  add_loners(straggler, {0}, stage_of(curve));
  add_loners(straggler, CpuSet::range(1, 7), {.tasks = {{}}, .counts = false});
  add_case(hazards, "a straggler among spinning peers", curve->name, straggler);

  Scene parallel = lockstep_scene({stage_of(curve)});
  parallel.nodes = 64;
  parallel.under_slurm = true;
  add_case(hazards, "64 nodes at a barrier, sleeping", curve->name, parallel);
  parallel.gangs[0].polling = {.instructions_per_cycle = 1};
  add_case(hazards, "64 nodes at a barrier, spinning", curve->name, parallel);
  parallel.under_slurm = false;
  add_case(hazards, "64 nodes at a barrier, spinning, without Slurm", curve->name, parallel);

  for (const double own : {0.05, usual_flops_per_instruction}) {
    for (const double polled : {0.005, 0.05}) {
      const Stage stage{.tasks = {{curve, 1, own}, {curve, 0.5, own}}, .network = 0.25};
      add_case(hazards, "a polling loop with a little floating-point work",
               fmt::format("{}, {} flops an instruction and {} in the loop", curve->name, own, polled),
               lockstep_scene({stage}, Polling{.flops_per_instruction = polled}));
    }
  }
  for (const double length : {0.3, 1.0, 3.0, 10.0, 30.0, 100.0}) {
    std::vector<Stage> steps;
    for (const std::size_t heavy : {0U, 5U, 2U, 3U, 7U, 0U, 4U, 1U, 6U}) {
      steps.push_back({std::vector<Task>(8, {curve, 0.6}), Seconds(length)});
      steps.back().tasks[heavy].load = 1;
    }
    add_case(hazards, "a heavy rank that changes from step to step",
             fmt::format("{}, every {} samples", curve->name, length), alternating(steps, 0.2, Polling()));
  }
}

void add_node_hazards(std::vector<Family>& hazards, const Curve* curve) {
  const auto add = [&](const std::string& hazard, const std::string& detail,
                       const std::function<void(Scene&)>& change) {
    Scene scene = steady_scene(*curve);
    change(scene);
    add_case(hazards, hazard, curve->name + detail, scene);
  };
  add("five times the noise", "", [](Scene& scene) { scene.noise = 5; });
  add("turbo", "", [](Scene& scene) { scene.turbo = true; });
  for (const double delay : {0.3, 0.7, 1.0, 1.5, 2.5}) {
    add("caps that take effect late", fmt::format(", by {} samples", delay),
        [&](Scene& scene) { scene.cap_delay = delay; });
  }
  for (const std::int64_t sample : {0, 1, 2, 4, 7}) {
    for (const double error : {-0.3, 0.3}) {
      add("a false meter reading early in a phase", fmt::format(", off by {} in sample {}", error, sample),
          [&](Scene& scene) { scene.false_reading = {sample, error}; });
    }
  }
}

}  // namespace

std::vector<Family> build_hazards(std::span<const Curve> curves) {
  std::vector<Family> hazards;
  for (const Curve* curve : tempting_curves(curves)) {
    const Curve* compute = partner(*curve, curves, [](const Curve& other) { return -other.sensitivity(); });
    // The hardest neighbour looks the same at full speed and suffers more under a cap.
    const Curve* twin = partner(*curve, curves, [&](const Curve& other) {
      return unlikeness(*curve, other) + (other.sensitivity() > curve->sensitivity() + 0.1 ? 0 : 100);
    });
    for (const Curve* other : {compute, twin}) add_pair_hazards(hazards, curve, other);
    add_rank_hazards(hazards, curve);
    add_node_hazards(hazards, curve);
  }

  static const std::vector<Curve> models = model_curves();
  for (const Curve& curve : models) {
    if (curve.name.ends_with("-latency"))
      add_case(hazards, "latency-bound code (modelled)", curve.name, steady_scene(curve));
  }
  return hazards;
}

}  // namespace ecos::sim
