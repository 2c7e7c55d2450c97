#pragma once

#include "ecos/sim/model/closed_loop.hpp"
#include "support.hpp"

namespace ecos {

/// Two sockets of four cores at 2.8 GHz, whose threads show what a test tells them to.
class ScriptedNode final : public sim::SimulatedNodes {
 public:
  explicit ScriptedNode(std::size_t threads_per_core) : topology_(Topology::uniform(2, 4, threads_per_core)) {
    sample.threads.resize(topology_.cpu_limit(), {.valid = true});
    sample.socket_power.resize(2);
  }

  const Topology& topology() const override { return topology_; }
  std::vector<ClockDomain> domains() const override {
    std::vector<ClockDomain> all;
    for (const Core& core : topology_.cores) {
      all.push_back({core.cpus, megahertz(2800), {megahertz(2400), megahertz(2000), megahertz(1600), megahertz(1200)}});
    }
    return all;
  }
  void advance(Seconds /*span*/) override {}
  void set_cap(std::size_t /*node*/, std::size_t /*domain*/, Cap /*cap*/) override {}
  void read_meters(std::size_t /*node*/, Seconds interval, std::span<std::optional<Power>> sockets) override {
    interval_ = interval;
    std::ranges::copy(sample.socket_power, sockets.begin());
  }
  void read_counters(std::size_t /*node*/, std::span<ThreadSample> threads) override {
    std::ranges::transform(sample.threads, threads.begin(),
                           [&](const ThreadSample& each) { return each * interval_.count(); });
  }

  /// The next sample's power, and its counts for each second.
  Sample sample;

 private:
  Topology topology_;
  Seconds interval_{};
};

/// The closed loop around a scripted node.
struct Rig {
  explicit Rig(const GovernorSettings& settings, std::size_t threads_per_core = 1)
      : node(threads_per_core), loop(node, {}, settings) {}

  Frequency clock(Cpu cpu) const {
    const std::vector<CapInForce>& in_force = loop.node().in_force;
    return in_force[cpu % in_force.size()].cap.value_or(megahertz(2800));
  }

  void run(const CpuSet& cpus, double stall_ratio, double instructions = 1e9, double misses = 5e7) {
    for (const Cpu cpu : cpus) {
      sample.threads[cpu] = {true, clock(cpu).si(), clock(cpu).si() * stall_ratio, instructions, misses, Seconds(1)};
    }
  }

  const Decision& step(const std::function<void(Sample&)>& disturb = nullptr) {
    loop.tick(disturb);
    return loop.decision();
  }

  ScriptedNode node;
  sim::ClosedLoop loop;
  Sample& sample = node.sample;
  std::vector<Constraint>& constraints = loop.constraints();
};

}  // namespace ecos
