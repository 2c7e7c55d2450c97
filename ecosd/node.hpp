#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/clocks/clocks.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/counters/counters.hpp"
#include "ecos/governor/governor.hpp"
#include "ecos/protocol/orders.hpp"

namespace ecos {

/// The machine and the three stages that work on it. All of them follow when CPUs come and go, the CPUFreq driver
/// changes, or the config does.
struct Node {
  Node(const DaemonConfig& config, Topology machine, Journal journal, std::vector<JournalEntry> recovered);

  /// Whether the hardware is no longer what the stages were built for.
  bool outdated();
  /// Lifts all caps and forgets what the governor has learnt.
  void reconfigure(const DaemonConfig& config);
  std::size_t socket_of(const ClockDomain& domain) const;

  Attribute online_file{"/sys/devices/system/cpu/online"};
  std::optional<std::string> online = online_file.text();
  CpuIdentity identity = read_cpu_identity();
  std::optional<Frequency> nominal = nominal_clock(identity);
  Topology topology;
  /// Before the counters, so that old caps are lifted before anything slow starts.
  Clocks clocks;
  Counters counters;
  Governor governor;
  /// By CPU: its domain of each knob, where it has one.
  std::vector<std::optional<std::size_t>> domain_of;
  std::vector<std::optional<std::size_t>> uncore_of;
  /// The label on metrics and records.
  std::string type;
};

/// One tick, for those who keep account of it.
struct TickView {
  const Node& node;
  const Sample& sample;
  /// By domain: what the sample ran under.
  std::span<const CapInForce> ran_under;
  std::span<const Constraint> constraints;
  const Decision& decision;
  double site_budget = 0;
  /// The one that the governor was given, if any.
  const Order* power_limit = nullptr;

  Cap cap_of(Cpu cpu) const { return node.domain_of[cpu] ? ran_under[*node.domain_of[cpu]].cap : std::nullopt; }
  Cap uncore_cap_of(Cpu cpu) const { return node.uncore_of[cpu] ? ran_under[*node.uncore_of[cpu]].cap : std::nullopt; }
  bool capped(Cpu cpu) const { return cap_of(cpu) || uncore_cap_of(cpu); }
};

}  // namespace ecos
