#pragma once

#include <memory>

#include "ecos/base/topology.hpp"
#include "ecos/counters/energy/meters.hpp"
#include "ecos/counters/events.hpp"
#include "ecos/counters/source.hpp"

namespace ecos {

/// Everything that the daemon reads from the node in a tick.
class Counters {
 public:
  Counters(const Topology& topology, CpuIdentity identity, const CounterSettings& settings, Seconds interval);

  /// What happened since the last call. It takes about one interval at worst; the result stands until the next call.
  const Sample& read(std::int64_t index);

  /// After a hotplug or a new config. Energy totals go on.
  void reconfigure(const Topology& topology, const CounterSettings& settings, Seconds interval);
  /// Counts through this source from now on.
  void use(std::unique_ptr<CounterSource> source) { source_ = std::move(source); }
  /// While lent, ECOS has no counter programmed, so that a job's profiler finds them all free.
  void lend(bool lent);

  /// "likwid", "perf" or "none".
  std::string_view source_name() const { return source_ ? source_->name() : "none"; }
  bool counts_flops() const { return source_ && source_->counts_flops(); }
  /// Whether the last sample held counts to trust.
  bool counting() const { return counting_; }
  /// Whether it held none because someone else is measuring.
  bool stepped_aside() const { return lent_ || (fault_ && fault_->severity == Severity::note); }
  const Sample& last_sample() const { return sample_; }
  EnergyMeters& meters() { return meters_; }
  const EnergyMeters& meters() const { return meters_; }
  void add_faults(Faults& faults) const;

 private:
  void open_source(Seconds patience);
  void vet_threads();
  void sum_power();

  CpuSet cpus_;
  CpuIdentity identity_;
  CounterSettings settings_;
  Seconds interval_;
  EnergyMeters meters_;
  std::unique_ptr<CounterSource> source_;
  std::optional<Fault> fault_;
  SteadyTime next_attempt_;
  SteadyTime next_search_;
  SteadyTime last_read_;
  bool lent_ = false;
  bool counting_ = false;
  /// Samples in a row without an instruction anywhere, and with much work but not one stall.
  int frozen_samples_ = 0;
  int stall_free_samples_ = 0;
  Sample sample_;
};

}  // namespace ecos
