#include <algorithm>
#include <map>

#include "ecos/base/process.hpp"
#include "ecos/ecosd/daemon.hpp"

namespace ecos {
namespace {

std::string_view explain(DomainTrouble trouble) {
  switch (trouble) {
    case DomainTrouble::yielded:
      return "another program or the kernel limits this core";
    case DomainTrouble::stuck:
      return "the cap cannot be lifted";
    case DomainTrouble::ineffective:
      return "a cap does not move this core's clock";
    default:
      return "the limit cannot be written";
  }
}

void explain_cap(CoreStatus& status, const Node& node, const Constraint& constraint) {
  const auto domain = node.domain_of[status.cpus.front()];
  if (!domain) {
    status.reason = "no_cpufreq";
    status.explanation = "no CPUFreq driver";
    return;
  }
  status.cap_hz = node.clocks.in_force()[*domain].cap;
  status.baseline_hz = node.clocks.domains()[*domain].baseline;
  const DomainTrouble trouble = node.clocks.trouble(*domain);
  const Reason reason = constraint.hold.value_or(node.governor.last_decision().reasons[*domain]);
  const bool troubled =
      trouble == DomainTrouble::stuck || (trouble != DomainTrouble::none && reason == Reason::not_writable);
  status.reason = troubled ? trouble_names.of(trouble) : name_of(reason);
  status.explanation = troubled ? explain(trouble) : explain(reason);
}

}  // namespace

Status Daemon::status() const {
  Status status{.version = std::string(version()),
                .host = host_name(),
                .node_type = node_.type,
                .mode = std::string(mode_names.of(config_.mode)),
                .policy = std::string(policy_names.of(config_.governor.policy)),
                .max_slowdown = config_.governor.max_slowdown,
                .interval_s = config_.interval,
                .paused = paused_,
                .counters = std::string(node_.counters.source_name()),
                .counting = node_.counters.counting(),
                .counts_flops = node_.counters.counts_flops(),
                .driver = node_.clocks.driver(),
                .metrics = exporter_.address(),
                .ticks = tally_.ticks(),
                .node_w = tally_.power(node_, EnergyDomain::node, std::nullopt),
                .work = jobs_.work()};

  struct SocketSum {
    SocketStatus status;
    ThreadSample running;
    Frequency caps;
  };
  std::map<std::size_t, SocketSum> sockets;
  const Sample& sample = node_.counters.last_sample();
  for (const Core& core : node_.topology.cores) {
    SocketSum& socket = sockets[core.socket];
    CoreStatus line{.core = status.cores.size(), .socket = core.socket, .cpus = core.cpus};
    ThreadSample running;
    ProgressSums progress;
    for (const Cpu cpu : core.cpus) {
      add_thread(progress, node_.governor.last_decision().effects.progress[cpu], sample.elapsed);
      if (!sample.threads[cpu].active(sample.elapsed)) continue;
      running += sample.threads[cpu];
      ++socket.status.active_threads;
    }
    if (running.valid) {
      line.clock_hz = running.clock();
      line.stall_ratio = running.stall_ratio();
    }
    const ProgressFigures figures = progress.figures();
    line.progress_measure = figures.progress_measure;
    line.estimated_waiting = figures.estimated_waiting;
    explain_cap(line, node_, constraints_[core.cpus.front()]);
    socket.running += running;
    socket.caps += line.cap_hz.value_or(Frequency());
    if (line.cap_hz) ++socket.status.capped_cores;
    status.cores.push_back(std::move(line));
  }
  for (auto& [number, socket] : sockets) {
    socket.status.socket = number;
    if (socket.running.valid) {
      socket.status.clock_hz = socket.running.clock();
      socket.status.stall_ratio = socket.running.stall_ratio();
    }
    if (socket.status.capped_cores > 0)
      socket.status.cap_hz = socket.caps / static_cast<double>(socket.status.capped_cores);
    socket.status.package_w = tally_.power(node_, EnergyDomain::package, number);
    socket.status.dram_w = tally_.power(node_, EnergyDomain::dram, number);
    status.sockets.push_back(socket.status);
  }
  for (const Fault& fault : faults()) {
    status.stuck = status.stuck || fault.id == "stuck_cap";
    status.faults.push_back({fault.id, std::string(severity_names.of(fault.severity)), fault.message, fault.remedy});
  }
  return status;
}

}  // namespace ecos
