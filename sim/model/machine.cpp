#include "ecos/sim/model/machine.hpp"

#include <algorithm>

#include "ecos/config/section.hpp"
#include "ecos/sim/model/shipped.hpp"

namespace ecos::sim {
namespace {

constexpr std::size_t most_threads = 1024;

constexpr Names<Machine::Vendor, 3> vendor_names{{"amd", "intel", "arm"}};

void read_clocks(Section& section, Machine::Clocks& clocks) {
  section.require("driver", clocks.driver, name_text);
  section.require("min", clocks.min, parse_frequency);
  section.require("nominal", clocks.nominal, parse_frequency);
  section.require("max", clocks.max, parse_frequency);
  clocks.all_core = clocks.max;
  section.get("all_core", clocks.all_core, parse_frequency);
  section.get_list("table", clocks.table, parse_frequency);
  section.get("cores_per_policy", clocks.cores_per_policy, integer_in(0, most_threads));
  section.get("delay", clocks.delay, duration_in(Seconds(0), Seconds(10)));
  section.get("lag", clocks.lag, duration_in(Seconds(0), Seconds(10)));
  section.get("turbo_cores", clocks.turbo_cores, integer_in(0, most_threads));
  std::ranges::sort(clocks.table, std::greater());
  if (clocks.min > clocks.all_core || clocks.all_core > clocks.max) {
    section.reject("max", "the clocks are out of order; keep min <= all_core <= max");
  }
}

void read_uncore(Section& section, Machine::Uncore& uncore) {
  section.require("min", uncore.min, parse_frequency);
  section.require("max", uncore.max, parse_frequency);
  section.get("clusters", uncore.clusters, integer_in(0, 8));
  uncore.saturating = uncore.max * 0.65;
  section.get("saturating", uncore.saturating, parse_frequency);
  section.get_optional("below_nominal", uncore.below_nominal, parse_frequency);
  section.get("power_share", uncore.power_share, percent_in(0, 1));
  section.get("latency_share", uncore.latency_share, percent_in(0, 1));
  if (std::max(uncore.min, uncore.saturating) > uncore.max)
    section.reject("max", "lies below uncore.min or uncore.saturating; raise it");
}

void read_event(Section& events, const std::string& key, EventCode& event) {
  events.section(key, [&](Section& section) {
    section.require("code", event.code, integer_in(0, 0xFFFF));
    section.get("umask", event.umask, integer_in(0, 0xFF));
    section.get("cmask", event.cmask, integer_in(0, 0xFF));
  });
}

void read_power(Section& section, Machine::PowerModel& power) {
  section.require("uncore", power.uncore, parse_power);
  section.require("core_linear", power.core_linear, parse_power);
  section.require("core_cubic", power.core_cubic, parse_power);
  section.get("traffic", power.traffic, parse_power);
  section.get("dram_idle", power.dram_idle, parse_power);
  section.get("dram_traffic", power.dram_traffic, parse_power);
  section.get("stalled", power.stalled, percent_in(0, 1));
}

void read_perf(Section& section, Machine& machine) {
  Machine::Perf& perf = machine.perf.emplace(Machine::Perf{.counters = machine.cpu.intel() ? 4U : 6U});
  section.get("counters", perf.counters, integer_in(1, machine.cpu.intel() ? 8 : 6));
  section.get("watchdog", perf.watchdog, parse_bool);
  section.get("paranoid", perf.paranoid, integer_in(-1, 4));
}

void read_gpus(Section& section, Machine::Gpus& gpus) {
  section.get("vendor", gpus.vendor, Names<Machine::GpuVendor, 3>{{"nvidia", "amd", "intel"}});
  section.get("count", gpus.count, integer_in(0, 8));
  section.get("idle", gpus.idle, parse_power);
  section.get("busy", gpus.busy, parse_power);
  section.get("counter", gpus.counter, parse_bool);
  section.get("instances", gpus.instances, integer_in(1, 7));
}

void read_machine(Section& top, Machine& machine) {
  top.section("cpu", [&](Section& cpu) {
    cpu.require("vendor", machine.cpu.vendor, vendor_names);
    cpu.require("family", machine.cpu.family, integer_in(1, 255));
    cpu.require("model", machine.cpu.model, integer_in(0, 0xFFF));
    cpu.get("global_enable", machine.cpu.global_enable, parse_bool);
    cpu.require("name", machine.cpu.name, name_text);
  });
  top.require("sockets", machine.sockets, integer_in(1, 8));
  top.require("cores", machine.cores, integer_in(1, 512));
  top.get("threads", machine.threads, integer_in(1, 4));
  top.get("memory_domains", machine.memory_domains, integer_in(1, 8));
  if (machine.sockets * machine.cores * machine.threads > most_threads) {
    top.reject("cores", fmt::format("gives more than {} threads; use fewer", most_threads));
  }
  if (machine.cores % machine.memory_domains != 0)
    top.reject("memory_domains", "does not divide cores; change one of them");
  top.section("clocks", [&](Section& clocks) { read_clocks(clocks, machine.clocks); });
  if (top.has("uncore")) top.section("uncore", [&](Section& uncore) { read_uncore(uncore, machine.uncore.emplace()); });
  top.section("events", [&](Section& events) {
    read_event(events, "stalls", machine.stall_event);
    read_event(events, "misses", machine.miss_event);
    if (events.has("flops")) read_event(events, "flops", machine.flop_event.emplace());
  });
  top.section("memory", [&](Section& memory) {
    memory.require("bandwidth", machine.memory.bandwidth, parse_bandwidth);
    memory.require("latency", machine.memory.latency, duration_in(Seconds(1e-9), Seconds(1e-5)));
    memory.get("knee", machine.memory.knee, number_in(1, 20));
    if (memory.has("bandwidth") && machine.memory.bandwidth < 1e8)
      memory.reject("bandwidth", "is too small; use at least 100MB/s");
  });
  top.section("power", [&](Section& power) { read_power(power, machine.power); });
  top.section("gpus", [&](Section& gpus) { read_gpus(gpus, machine.gpus); });
  top.get("idle_poll", machine.idle_poll, parse_bool);
  if (top.has("perf")) top.section("perf", [&](Section& perf) { read_perf(perf, machine); });
  top.section("meters", [&](Section& meters) {
    meters.get("rapl", machine.meters.rapl, parse_bool);
    meters.get("dram", machine.meters.dram, parse_bool);
    meters.get("range", machine.meters.range, parse_energy);
    meters.get_optional("platform", machine.meters.platform, parse_power);
    if (machine.meters.range < joules(1) || machine.meters.range > joules(1e9))
      meters.reject("range", "is out of range; use 1J to 1000MJ");
  });
}

}  // namespace

Topology Machine::topology() const {
  Topology topology = Topology::uniform(sockets, cores, threads);
  for (std::size_t core = 0; core < topology.cores.size(); ++core) {
    topology.cores[core].memory_domain = core / (cores / memory_domains);
  }
  return topology;
}

std::vector<Frequency> Machine::limits() const {
  if (!clocks.table.empty()) return clocks.table;
  std::vector<Frequency> steps{clocks.max};
  for (auto step = static_cast<int>(std::ceil(clocks.max / megahertz(100))) - 1; megahertz(100) * step >= clocks.min;
       --step) {
    steps.push_back(megahertz(100) * step);
  }
  return steps;
}

Frequency Machine::clock_under(Frequency limit, std::size_t busy_cores) const {
  Frequency reach = clocks.all_core;
  if (clocks.turbo_cores > 0 && busy_cores <= clocks.turbo_cores) {
    reach = clocks.max;
  } else if (clocks.turbo_cores > 0) {
    const double idle = static_cast<double>(cores - busy_cores) / static_cast<double>(cores - clocks.turbo_cores);
    reach += megahertz(100) * std::floor((clocks.max - clocks.all_core) * idle / megahertz(100) + 1e-9);
  }
  if (!clocks.table.empty() && limit >= clocks.table.front()) return reach;
  return std::min(limit, reach);
}

Result<Machine> load_machine(const std::string& name_or_path) {
  Machine machine;
  ECOS_TRY(Section::read_text(ECOS_TRY(description_text(Shipped::machine, name_or_path)), printable(name_or_path),
                              [&](Section& top) { read_machine(top, machine); }));
  return machine;
}

}  // namespace ecos::sim
