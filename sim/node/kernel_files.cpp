#include "ecos/sim/node/kernel_files.hpp"

#include <unistd.h>

#include "ecos/base/text.hpp"
#include "ecos/process/process.hpp"
#include "ecos/sim/node/perf_files.hpp"

namespace ecos::sim {
namespace {

std::string time_spent(const NodeModel& model) {
  const auto steps = [](double seconds) {
    return static_cast<std::int64_t>(seconds * static_cast<double>(::sysconf(_SC_CLK_TCK)));
  };
  std::string text = "cpu  0 0 0 0 0 0 0 0 0 0\n";
  for (const Cpu cpu : model.topology().cpus()) {
    const double busy = model.totals(cpu).busy;
    if (model.online(cpu))
      text += fmt::format("cpu{} {} 0 0 {} 0 0 0 0 0 0\n", cpu, steps(busy), steps(model.time().count() - busy));
  }
  return text + "btime 0";
}

}  // namespace

void add_kernel_files(FileTree& tree, const NodeModel& model) {
  const Machine& machine = model.machine();
  const bool arm = machine.cpu.vendor == Machine::Vendor::arm;
  tree.constant("proc/sys/kernel/nmi_watchdog", machine.perf && machine.perf->watchdog ? "1" : "0");
  tree.constant("proc/sys/kernel/perf_event_paranoid", std::to_string(machine.perf ? machine.perf->paranoid : 3));
  tree.constant("proc/cmdline", machine.idle_poll ? "ro idle=poll" : "ro");
  // Elsewhere the host's stays, which ps and Slurm read too.
  if (machine.idle_poll || arm) tree.text("proc/stat", [&model] { return time_spent(model); });
  tree.folder("sys/bus/event_source");
  if (machine.perf && !arm) tree.constant("sys/bus/event_source/devices/msr/type", std::to_string(msr_pmu_type));
  const std::string self = find_companion("ecos-sim").value_or("ecos-sim");
  tree.constant("ecos-kernel", fmt::format("#!{} kernel", self)).mode |= 0111U;
}

}  // namespace ecos::sim
