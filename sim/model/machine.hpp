#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/event_code.hpp"
#include "ecos/base/topology.hpp"

namespace ecos::sim {

/// A machine file. docs/simulator.md describes the keys.
struct Machine {
  struct Identity {
    bool intel = true;
    int family = 6;
    int model = 0;
    std::string name;
  };
  struct Clocks {
    std::string driver;
    Frequency min;
    Frequency nominal;
    Frequency max;
    /// What busy cores reach without a cap.
    Frequency all_core;
    /// Fastest first; the top entry stands for `all_core`.
    std::vector<Frequency> table;
    /// Zero gives every thread a policy of its own.
    std::size_t cores_per_policy = 0;
    Seconds delay{0.001};
  };
  struct Memory {
    /// Bytes per second and socket.
    double bandwidth = 0;
    Seconds latency{};
    /// How sharply the bandwidth saturates.
    double knee = 6;
  };
  /// For a socket. The core terms are per busy core at 1 GHz, and the traffic terms per GB/s.
  struct PowerModel {
    Power uncore;
    Power core_linear;
    Power core_cubic;
    Power traffic;
    Power dram_idle;
    Power dram_traffic;
    /// A stalled core's share of a working core's power.
    double stalled = 0.7;
  };
  struct Meters {
    bool rapl = true;
    bool dram = true;
    Energy range = joules(262143);
    /// With this, an ACPI power meter shows the node: package, DRAM and this much more.
    std::optional<Power> platform;
  };

  Identity cpu;
  std::size_t sockets = 1;
  std::size_t cores = 1;
  std::size_t threads = 1;
  std::size_t memory_domains = 1;
  Clocks clocks;
  EventCode stall_event;
  EventCode miss_event;
  /// Nothing on a CPU that cannot count floating-point work.
  std::optional<EventCode> flop_event;
  Memory memory;
  PowerModel power;
  Meters meters;

  Topology topology() const;
  /// The limits that the driver can set, fastest first. The first is no limit at all.
  std::vector<Frequency> limits() const;
  /// The clock of a busy core under one of those limits.
  Frequency clock_under(Frequency limit) const;
};

Result<Machine> load_machine(const std::string& name_or_path);

}  // namespace ecos::sim
