#include "ecos/base/json.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/output/table.hpp"
#include "ecos/sim/commands.hpp"
#include "ecos/sim/model/modelled_node.hpp"

namespace ecos::sim {
namespace {

void print_line(const Topology& topology, const Sample& sample, Seconds time) {
  std::vector<ThreadSample> sockets(topology.socket_limit());
  for (const Core& core : topology.cores) {
    for (const Cpu cpu : core.cpus) {
      if (sample.threads[cpu].active(sample.elapsed)) sockets[core.socket] += sample.threads[cpu];
    }
  }
  fmt::print("{:4.0f} s", time.count());
  for (std::size_t socket = 0; socket < sockets.size(); ++socket) {
    const ThreadSample& running = sockets[socket];
    fmt::print(" | socket {}: stalls {:>4}, clock {:>8}, {:>5}", socket,
               running.valid ? show_percent(running.stall_ratio(), 0) : "-",
               running.valid ? show(running.clock()) : "-", show(sample.socket_power[socket]));
  }
  fmt::print("\n");
}

}  // namespace

Result<int> run_in_process(const RunOptions& options) {
  const Machine machine = ECOS_TRY(load_machine(options.machine));
  const Workload workload = ECOS_TRY(load_workload(options.work.workload));
  const DaemonConfig config = options.config_file ? ECOS_TRY(load_daemon_config(options.config_file)) : DaemonConfig{};
  const CpuSet cpus = ECOS_TRY(choose_cpus(options.work.cpus, machine.topology().cpus()));

  NodeModel plain(machine);
  const int plain_job = plain.start(workload, cpus, options.work.length);
  plain.advance_to(options.work.length * 2);
  const JobProgress uncapped = plain.progress(plain_job);

  ModelledNode node(machine, config.floor, config.uncore);
  NodeModel& model = node.model();
  ClosedLoop loop(node, {.interval = config.interval}, config.governor);
  loop.set_power_limit(config.power_limit);
  const int job = model.start(workload, cpus, options.work.length);
  for (Seconds next_line{1}; !model.progress(job).finished;) {
    loop.tick();
    if (options.work.json || model.time() < next_line - Seconds(1e-6) || model.time() > options.work.length) continue;
    print_line(model.topology(), loop.node().sample, model.time());
    next_line += std::max(Seconds(1), options.work.length / 30);
  }
  const JobProgress governed = model.progress(job);
  print_comparison({uncapped.elapsed, uncapped.energy}, {governed.elapsed, governed.energy}, options.work.json);
  return 0;
}

void print_comparison(const RunTotals& uncapped, const RunTotals& governed, bool json) {
  const double slowdown = governed.elapsed / uncapped.elapsed - 1;
  const double saving = 1 - governed.energy / uncapped.energy;
  if (json) {
    print_json({{"simulated", true},
                {"slowdown", slowdown},
                {"saving", saving},
                {"uncapped", {{"elapsed_s", uncapped.elapsed}, {"energy_j", uncapped.energy}}},
                {"ecos", {{"elapsed_s", governed.elapsed}, {"energy_j", governed.energy}}}});
    return;
  }
  Table table({"SIMULATED", ">TIME", ">ENERGY"});
  table.add(
      {"uncapped", fmt::format("{:.2f} s", uncapped.elapsed.count()), fmt::format("{:.0f} J", uncapped.energy.si())});
  table.add(
      {"with ECOS", fmt::format("{:.2f} s", governed.elapsed.count()), fmt::format("{:.0f} J", governed.energy.si())});
  fmt::print("\n{}\nSimulated: {} less energy, {} {}.\n", table.to_string(), show_percent(saving),
             show_percent(std::abs(slowdown)), slowdown < 0 ? "faster" : "slower");
}

}  // namespace ecos::sim
