#pragma once

#include "ecos/governor/governor.hpp"
#include "support.hpp"

namespace ecos {

/// A governor on two sockets of four cores at 2.8 GHz, with every cap that it asks for put in force.
struct Rig {
  explicit Rig(const GovernorSettings& settings, std::size_t threads_per_core = 1)
      : topology(Topology::uniform(2, 4, threads_per_core)),
        governor(topology, domains(), settings),
        in_force(topology.cores.size()),
        constraints(topology.cpu_limit()) {
    sample.elapsed = Seconds(1);
    sample.threads.resize(topology.cpu_limit(), {.valid = true});
    sample.socket_power.resize(2);
  }

  std::vector<ClockDomain> domains() const {
    std::vector<ClockDomain> all;
    for (const Core& core : topology.cores) {
      all.push_back({core.cpus, megahertz(2800), {megahertz(2400), megahertz(2000), megahertz(1600), megahertz(1200)}});
    }
    return all;
  }

  Frequency clock(Cpu cpu) const { return in_force[cpu % in_force.size()].cap.value_or(megahertz(2800)); }

  void run(const CpuSet& cpus, double stall_ratio, double instructions = 1e9, double misses = 5e7) {
    for (const Cpu cpu : cpus) {
      sample.threads[cpu] = {true, clock(cpu).si(), clock(cpu).si() * stall_ratio, instructions, misses, Seconds(1)};
    }
  }

  const Decision& step() {
    ++sample.index;
    const Decision& decision = governor.decide(sample, in_force, constraints);
    for (std::size_t domain = 0; domain < in_force.size(); ++domain) in_force[domain].cap = decision.caps[domain];
    return decision;
  }

  Topology topology;
  Governor governor;
  std::vector<CapInForce> in_force;
  std::vector<Constraint> constraints;
  Sample sample;
};

}  // namespace ecos
