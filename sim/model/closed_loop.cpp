#include "ecos/sim/model/closed_loop.hpp"

namespace ecos::sim {

std::vector<ClockDomain> domains_of(const Machine& machine, std::optional<Frequency> floor) {
  const std::vector<Frequency> limits = machine.limits();
  std::vector<Frequency> steps(limits.begin() + 1, limits.end());
  std::erase_if(steps, [&](Frequency step) { return step < floor; });
  std::vector<ClockDomain> domains;
  for (const Core& core : machine.topology().cores) domains.push_back({core.cpus, limits.front(), steps});
  return domains;
}

JobProgress run_to_end(NodeModel& model, int job, Governor* governor, Seconds interval,
                       const std::function<void(const Sample&)>& watch) {
  const Topology& topology = model.topology();
  const Frequency baseline = model.machine().limits().front();
  const std::vector<Constraint> constraints(topology.cpu_limit());
  std::vector<CapInForce> in_force(topology.cores.size());
  std::vector<Activity> counted(topology.cpu_limit());
  std::vector<Energy> metered(topology.socket_limit());
  Sample sample{.elapsed = interval};
  sample.threads.resize(counted.size());
  sample.socket_power.resize(metered.size());

  while (!model.progress(job).finished) {
    model.advance_to(model.time() + interval);
    ++sample.index;
    for (Cpu cpu = 0; cpu < counted.size(); ++cpu) {
      const Activity change = model.totals(cpu).plus(counted[cpu], Seconds(-1));
      counted[cpu] = model.totals(cpu);
      sample.threads[cpu] = {true,          change.cycles,       change.stall_cycles, change.instructions,
                             change.misses, Seconds(change.busy)};
    }
    for (std::size_t socket = 0; socket < metered.size(); ++socket) {
      const Energy total = model.energy(socket).package + model.energy(socket).dram;
      if (model.machine().meters.rapl)
        sample.socket_power[socket] = (total - std::exchange(metered[socket], total)) / interval;
    }
    if (watch) watch(sample);
    if (!governor) continue;
    const Decision& decision = governor->decide(sample, in_force, constraints);
    for (std::size_t core = 0; core < in_force.size(); ++core) {
      in_force[core].cap = decision.caps[core];
      for (const Cpu cpu : topology.cores[core].cpus) model.set_limit(cpu, decision.caps[core].value_or(baseline));
    }
  }
  return model.progress(job);
}

}  // namespace ecos::sim
