#pragma once

#include <numeric>

#include "ecos/sim/model/modelled_node.hpp"
#include "support.hpp"

namespace ecos {

/// The closed loop around the physical model of a machine, with both knobs where it has them.
struct ModelRig {
  explicit ModelRig(const sim::Machine& machine, const sim::LoopTiming& timing = {.interval = Seconds(0.1)},
                    bool uncore = true)
      : node(machine, std::nullopt, uncore), loop(node, timing, GovernorSettings{.platform_power = watts(0)}) {}

  /// Returns the job's id, which its CPUs' constraints carry too.
  int start(const std::string& workload, const CpuSet& cpus, Constraint constraint = {}) {
    const int job = node.model().start(*sim::load_workload(workload), cpus, std::nullopt);
    constraint.job = static_cast<std::uint64_t>(job);
    for (const Cpu cpu : cpus) loop.constraints()[cpu] = constraint;
    return job;
  }

  /// The true power of each sample, in watts.
  std::vector<double> run(int samples, const std::function<void(Sample&)>& disturb = nullptr) {
    std::vector<double> powers;
    for (int i = 0; i < samples; ++i) {
      const Energy energy = node.model().total_energy();
      const Seconds time = node.model().time();
      loop.tick(disturb);
      powers.push_back(((node.model().total_energy() - energy) / (node.model().time() - time)).si());
    }
    return powers;
  }

  double slowdown(int job) {
    const sim::JobProgress progress = node.model().progress(job);
    return progress.elapsed / progress.work - 1;
  }
  CpuSet all() const { return node.topology().cpus(); }
  Cap uncore_cap(std::size_t socket) const { return loop.decision().caps[node.topology().cores.size() + socket]; }

  sim::ModelledNode node;
  sim::ClosedLoop loop;
};

inline double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace ecos
