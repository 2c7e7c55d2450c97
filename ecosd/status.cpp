#include <algorithm>
#include <map>

#include "ecos/ecosd/daemon.hpp"
#include "ecos/process/process.hpp"

namespace ecos {
namespace {

/// `status` is a core's or an uncore's.
void explain_cap(auto& status, const Node& node, std::size_t domain, std::optional<Reason> hold) {
  status.cap_hz = node.clocks.in_force()[domain].cap;
  status.baseline_hz = node.clocks.domains()[domain].baseline;
  const DomainTrouble trouble = node.clocks.trouble(domain);
  const Reason decided = node.governor.last_decision().reasons[domain];
  const Reason reason = status.cap_hz && decided == Reason::power_limit ? decided : hold.value_or(decided);
  const bool troubled =
      trouble == DomainTrouble::stuck || (trouble != DomainTrouble::none && reason == Reason::not_writable);
  status.reason = troubled ? trouble_names.of(trouble) : name_of(reason);
  status.explanation = troubled ? explain(trouble) : explain(reason);
}

std::vector<UncoreStatus> list_uncores(const Node& node, std::optional<Reason> hold) {
  std::vector<UncoreStatus> uncores;
  for (std::size_t i = 0; i < node.clocks.domains().size(); ++i) {
    const ClockDomain& domain = node.clocks.domains()[i];
    if (domain.knob != Knob::uncore) continue;
    explain_cap(uncores.emplace_back(UncoreStatus{node.socket_of(domain), domain.cpus}), node, i, hold);
    if (domain.steps.empty()) {
      uncores.back().reason = "pinned";
      uncores.back().explanation = "the site has pinned it: its minimum is its maximum";
    }
  }
  return uncores;
}

std::vector<GpuStatus> list_gpus(const Node& node, const Tally& tally) {
  std::vector<GpuStatus> gpus;
  const auto readings = node.counters.meters().readings();
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (!readings[i].card.empty()) gpus.push_back({readings[i].card, tally.power_of_reading(i)});
  }
  return gpus;
}

}  // namespace

Status Daemon::status(std::optional<std::int64_t> asker) const {
  Status status{.version = std::string(version()),
                .host = host_name(),
                .node_type = node_.type,
                .mode = std::string(mode_names.of(config_.mode)),
                .policy = std::string(policy_names.of(config_.governor.policy)),
                .max_slowdown = config_.governor.max_slowdown,
                .interval_s = config_.interval,
                .paused = paused(),
                .pause = orders_.pause(),
                .power_limit = orders_.limit_status(node_),
                .unsaved_order = orders_.unsaved(),
                .counters = std::string(node_.counters.source_name()),
                .counting = node_.counters.counting(),
                .counts_flops = node_.counters.counts_flops(),
                .driver = node_.clocks.driver(),
                .uncore = config_.uncore && !node_.clocks.has(Knob::uncore)
                              ? "none"
                              : std::string(uncore_names.of(config_.uncore)),
                .metrics = exporter_.address(),
                .ticks = tally_.ticks(),
                .waiting_records = jobs_.waiting_records(),
                .node_w = tally_.power(node_, EnergyDomain::node, std::nullopt),
                .power_w = tally_.whole_power(),
                .uncores = list_uncores(node_, paused() ? std::optional(Reason::paused) : std::nullopt),
                .gpus = list_gpus(node_, tally_),
                .work = jobs_.work(asker)};

  struct SocketSum {
    SocketStatus status;
    ThreadSample running;
    Frequency caps;
  };
  std::map<std::size_t, SocketSum> sockets;
  const Sample& sample = node_.counters.last_sample();
  for (const Core& core : node_.topology.cores) {
    SocketSum& socket = sockets[core.socket];
    CoreStatus line{.core = status.cores.size(),
                    .socket = core.socket,
                    .cpus = core.cpus,
                    .reason = "no_cpufreq",
                    .explanation = "no CPUFreq driver"};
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
    if (const auto domain = node_.domain_of[core.cpus.front()])
      explain_cap(line, node_, *domain, constraints_[core.cpus.front()].hold);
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
