#include "ecos/sim/model/modelled_node.hpp"

#include <utility>

namespace ecos::sim {

ModelledNode::ModelledNode(Machine machine, std::optional<Frequency> floor, bool uncore)
    : model_(std::move(machine)),
      floor_(floor),
      uncore_(uncore && model_.machine().uncore),
      counted_(model_.topology().cpu_limit()),
      metered_(model_.topology().socket_limit()) {}

std::vector<ClockDomain> ModelledNode::domains() const {
  const std::vector<Frequency> limits = model_.machine().limits();
  std::vector<Frequency> steps(limits.begin() + 1, limits.end());
  std::erase_if(steps, [&](Frequency step) { return step < floor_; });
  std::vector<ClockDomain> domains;
  for (const Core& core : topology().cores) domains.push_back({core.cpus, limits.front(), steps});
  if (!uncore_) return domains;
  const Machine::Uncore& uncore = *model_.machine().uncore;
  for (std::size_t socket = 0; socket < topology().socket_limit(); ++socket)
    domains.push_back({topology().cpus_of(socket), uncore.max, steps_between(uncore.min, uncore.max), Knob::uncore});
  return domains;
}

void ModelledNode::set_cap(std::size_t /*node*/, std::size_t domain, Cap cap) {
  if (domain >= topology().cores.size()) {
    model_.set_uncore_limit(domain - topology().cores.size(), cap.value_or(model_.machine().uncore->max));
    return;
  }
  for (const Cpu cpu : topology().cores[domain].cpus)
    model_.set_limit(cpu, cap.value_or(model_.machine().limits().front()));
}

void ModelledNode::read_meters(std::size_t /*node*/, Seconds interval, std::span<std::optional<Power>> sockets) {
  if (!model_.machine().meters.rapl) return;
  for (std::size_t socket = 0; socket < sockets.size(); ++socket) {
    const Energy total = model_.energy(socket).package + model_.energy(socket).dram;
    sockets[socket] = (total - metered_[socket]) / interval;
    metered_[socket] = total;
  }
}

void ModelledNode::read_counters(std::size_t /*node*/, std::span<ThreadSample> threads) {
  for (Cpu cpu = 0; cpu < threads.size(); ++cpu) {
    const Activity change = model_.totals(cpu).plus(counted_[cpu], Seconds(-1));
    counted_[cpu] = model_.totals(cpu);
    threads[cpu] = {.valid = true,
                    .cycles = change.cycles,
                    .stall_cycles = change.stall_cycles,
                    .instructions = change.instructions,
                    .misses = change.misses,
                    .busy = Seconds(change.busy),
                    .flops = model_.machine().flop_event ? change.flops : 0};
  }
}

}  // namespace ecos::sim
