#pragma once

#include "ecos/base/topology.hpp"
#include "ecos/counters/energy/meters.hpp"
#include "ecos/counters/gpus/gpus.hpp"
#include "ecos/counters/idle_time.hpp"
#include "ecos/counters/keeper.hpp"

namespace ecos {

/// Everything that the daemon reads from the node in a tick.
class Counters {
 public:
  Counters(const Topology& topology, CpuIdentity identity, const CounterSettings& settings, Seconds interval);

  /// What happened since the last call. It takes about one interval at worst; the result stands until the next call.
  const Sample& read(std::int64_t index);

  /// After a hotplug or a new config. Energy totals go on.
  void reconfigure(const Topology& topology, const CounterSettings& settings, Seconds interval);
  SourceKeeper& keeper() { return keeper_; }
  const SourceKeeper& keeper() const { return keeper_; }

  /// "likwid", "perf", "off" or "none".
  std::string_view source_name() const;
  bool counts_flops() const { return keeper_.source() != nullptr && keeper_.source()->counts_flops(); }
  /// Whether the last sample held counts to trust.
  bool counting() const { return counting_; }
  const Sample& last_sample() const { return sample_; }
  EnergyMeters& meters() { return meters_; }
  const EnergyMeters& meters() const { return meters_; }
  /// Whether there is a meter for more than the GPUs.
  bool meters_processors() const;
  std::span<const Card> cards() const { return gpus_.cards(); }
  void add_faults(Faults& faults) const;

 private:
  void vet_threads();
  void take_out_idling();
  void sum_power();

  CpuIdentity identity_;
  Seconds interval_;
  Gpus gpus_{"/sys"};
  EnergyMeters meters_;
  SourceKeeper keeper_;
  bool idle_polls_ = idle_cpus_poll();
  IdleTime idle_time_;
  SteadyTime next_search_;
  SteadyTime last_read_;
  bool counting_ = false;
  /// Samples in a row without an instruction anywhere, and with much work but not one stall.
  int frozen_samples_ = 0;
  int stall_free_samples_ = 0;
  Sample sample_;
};

}  // namespace ecos
