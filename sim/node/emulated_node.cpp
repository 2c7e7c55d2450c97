#include <sys/wait.h>

#include <csignal>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/process/process.hpp"
#include "ecos/sim/commands.hpp"
#include "ecos/sim/node/control_files.hpp"
#include "ecos/sim/node/fuse_server.hpp"
#include "ecos/sim/node/kernel_files.hpp"
#include "ecos/sim/node/sandbox.hpp"
#include "ecos/sim/node/topology_files.hpp"

namespace ecos::sim {
namespace {

/// Makes the model follow the real kernel's limits and hotplug state.
void follow_host(NodeModel& model) {
  const auto online = CpuSet::parse(read_attribute("/sys/devices/system/cpu/online").value_or(""));
  for (const Cpu cpu : model.topology().cpus()) {
    if (online && online->contains(cpu) != model.online(cpu)) model.set_online(cpu, !model.online(cpu));
    const auto limit = read_integer(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_max_freq", cpu));
    if (limit > 0) model.set_limit(cpu, kilohertz(static_cast<double>(*limit)));
  }
}

/// On standard error, which leaves standard output to the command.
void print_summary(const NodeModel& model, const ControlFiles& control, bool json) {
  if (json) {
    fmt::print(stderr, "{}\n", to_text(control.truth()));
    return;
  }
  fmt::print(
      stderr,
      "ecos-sim: simulated node: {} elapsed, {:.1f} uncapped thread-seconds of work, {:.0f} J in packages and DRAM\n",
      show(model.time()), model.total_work().count(), model.total_energy().si());
}

}  // namespace

Result<int> run_node(const NodeOptions& options) {
  NodeModel model(ECOS_TRY(load_machine(options.machine)));
  CpuSet cpus = ECOS_TRY(choose_cpus(options.cpus, model.topology().cpus()));
  if (options.workload) model.start(ECOS_TRY(load_workload(*options.workload)), std::move(cpus), std::nullopt);

  FileTree tree;
  add_topology_files(tree, model);
  add_kernel_files(tree, model);
  CpufreqFiles cpufreq(tree, model);
  UncoreFiles uncore(tree, model);
  MsrFiles msrs(tree, model);
  PerfFiles perf(tree, model, msrs);
  GpuFiles gpus(tree, model);
  EnergyFiles energy(tree, model, gpus);
  ControlFiles control(tree, model, cpufreq, uncore, msrs, perf, energy, gpus);

  const Fd signals = ECOS_TRY(catch_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT}));
  const Sandbox sandbox = ECOS_TRY(start_in_sandbox(options.command, options.host_cpufreq));
  const SteadyTime start = steady_now();
  Seconds next_look{};
  const auto keep_time = [&] {
    const Seconds now = steady_now() - start;
    while (perf.next_rotation() <= now) {
      cpufreq.advance_to(perf.next_rotation());
      perf.rotate();
    }
    cpufreq.advance_to(now);
    if (!options.host_cpufreq || model.time() < next_look) return;
    follow_host(model);
    next_look = model.time() + Seconds(0.1);
  };
  int status = 0;
  // The node goes on serving while the command cleans up after a signal.
  const auto command_ended = [&] {
    if (const auto number = next_signal(signals); number && number != SIGCHLD) ::kill(sandbox.command, *number);
    return ::waitpid(sandbox.command, &status, WNOHANG) == sandbox.command;
  };
  ECOS_TRY(serve_tree(tree, sandbox.fuse_device, keep_time, signals, command_ended));
  keep_time();
  print_summary(model, control, options.json);
  return exit_status(status);
}

}  // namespace ecos::sim
