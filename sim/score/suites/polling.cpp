#include "ecos/sim/score/suites/suites.hpp"

namespace ecos::sim {

std::vector<Family> build_polling_jobs(std::span<const Curve> curves) {
  std::vector<Family> jobs;
  for (const Curve* curve : tempting_curves(curves)) {
    for (const int percent : {10, 25, 50}) {
      add_case(jobs, fmt::format("ranks that poll for {}% of the time", percent), curve->name,
               lockstep_scene({{.tasks = {{curve}}, .network = percent / 100.0}}, Polling()));
    }
    add_case(jobs, "half of the ranks with about half of the work", curve->name,
             lockstep_scene({{{{curve, 1}, {curve, 0.5}, {curve, 0.98}, {curve, 0.54}}}}, Polling()));
    for (const bool told : {true, false}) {
      for (const std::size_t nodes : {8U, 64U}) {
        Scene scene = lockstep_scene({{.tasks = {{curve}}, .network = 0.1}}, Polling());
        scene.nodes = nodes;
        scene.under_slurm = told;
        add_case(jobs, fmt::format("{} polling nodes at a barrier{}", nodes, told ? "" : ", without Slurm"),
                 curve->name, scene);
      }
    }
    Scene unequal = lockstep_scene({{std::vector<Task>(16, {curve})}}, Polling());
    for (std::size_t rank = 8; rank < 16; ++rank) unequal.gangs[0].stages[0].tasks[rank].load = 0.6;
    unequal.nodes = 8;
    add_case(jobs, "4 light nodes that poll for 4 heavy ones, without Slurm", curve->name, unequal);
  }
  return jobs;
}

Scene scene_of(const RankRun& run) {
  Stage stage;
  for (const RankRun::Rank& rank : run.ranks)
    stage.tasks.push_back({&rank.work, rank.load, rank.flops_per_instruction});
  return {.gangs = {{CpuSet::range(0, run.ranks.size()), {stage}, Polling()}},
          .under_slurm = true,
          .sockets = run.sockets,
          .cores_per_socket = (run.ranks.size() + run.sockets - 1) / run.sockets};
}

}  // namespace ecos::sim
