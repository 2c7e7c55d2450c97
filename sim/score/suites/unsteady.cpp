#include <functional>
#include <numbers>
#include <random>

#include "ecos/sim/score/suites/suites.hpp"

namespace ecos::sim {

std::vector<RateTrace> model_traces() {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the traces are the same in every run.
  std::mt19937_64 random(1);
  const auto scatter = [&](double spread) { return std::normal_distribution<>(0, spread)(random); };
  const auto trace = [](std::string name, const std::function<double(int)>& log_rate) {
    RateTrace made{std::move(name), {}};
    for (int sample = 0; sample < 400; ++sample) made.rates.push_back(std::exp(log_rate(sample)));
    return made;
  };
  const auto wave = [](int sample, double period) { return std::sin(2 * std::numbers::pi * sample / period); };
  double level = 0;
  return {trace("a rhythm of about two samples", [&](int i) { return 0.3 * wave(i, 2.2) + scatter(0.02); }),
          trace("a slow sample in every five", [&](int i) { return (i % 5 == 0 ? -0.8 : 0) + scatter(0.02); }),
          trace("a drift", [&](int i) { return 0.2 * wave(i, 200) + scatter(0.005); }),
          trace("a jump every 60 samples", [&](int i) { return level = i % 60 == 0 ? scatter(0.4) : level; })};
}

std::vector<Family> build_unsteady_jobs(std::span<const Curve> curves, std::span<const RateTrace> traces) {
  std::vector<Family> jobs;
  for (const RateTrace& trace : traces) {
    Family& family = jobs.emplace_back(Family{trace.name, {}});
    for (const Curve* curve : tempting_curves(curves)) {
      // Only the rate changes. Stalls and misses per instruction stay the curve's, and so give no hint of it.
      std::vector<Stage> stages;
      for (const double rate : trace.rates) stages.push_back({.tasks = {{curve}}, .length = Seconds(1), .rate = rate});
      Scene scene = lockstep_scene(std::move(stages), Polling());
      scene.samples = 3000;
      scene.under_slurm = true;
      scene.random_start = true;
      family.cases.push_back({curve->name, std::move(scene)});
    }
  }
  return jobs;
}

}  // namespace ecos::sim
