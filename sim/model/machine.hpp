#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/event_code.hpp"
#include "ecos/base/topology.hpp"

namespace ecos::sim {

/// A machine file. docs/contributors/simulator.md describes the keys.
struct Machine {
  enum class Vendor : std::uint8_t { amd, intel, arm };
  struct Identity {
    Vendor vendor = Vendor::intel;
    int family = 6;
    int model = 0;
    std::string name;
    /// AMD's counters need their bit in a global register, as from Zen 4 on.
    bool global_enable = false;

    bool intel() const { return vendor == Vendor::intel; }
  };
  struct Perf {
    /// The general ones of a thread.
    std::size_t counters = 4;
    bool watchdog = false;
    int paranoid = 2;
  };
  struct Clocks {
    std::string driver;
    Frequency min;
    Frequency nominal;
    Frequency max;
    /// What a socket full of busy cores reaches without a cap.
    Frequency all_core;
    /// Fastest first; the top entry stands for no cap.
    std::vector<Frequency> table;
    /// Zero gives every thread a policy of its own.
    std::size_t cores_per_policy = 0;
    /// From a write until CPUFreq shows the limit.
    Seconds delay{0.001};
    /// From then until the clock follows.
    Seconds lag{};
    /// So many busy cores of a socket reach `max`, and each further one lowers the clock. Zero is always `all_core`.
    std::size_t turbo_cores = 0;
  };
  struct Uncore {
    Frequency min;
    Frequency max;
    /// Zero gives a socket one folder for its die; otherwise it has so many fabric clusters and one for I/O.
    std::size_t clusters = 0;
    /// Below this clock, the memory bandwidth falls in proportion.
    Frequency saturating;
    /// What the firmware lowers it to by itself while all busy cores of the socket run below their nominal clock.
    std::optional<Frequency> below_nominal;
    /// The share of the uncore's power at `max` that follows the square of its clock, and of the memory latency that
    /// follows its period.
    double power_share = 0.6;
    double latency_share = 0.3;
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
    /// With this, an ACPI power meter shows the node: package, DRAM, GPUs and this much more.
    std::optional<Power> platform;
  };
  enum class GpuVendor : std::uint8_t { nvidia, amd, intel };
  struct Gpus {
    GpuVendor vendor = GpuVendor::nvidia;
    std::size_t count = 0;
    Power idle = watts(50);
    Power busy = watts(300);
    /// For NVIDIA's: whether they count energy, as from Volta on, and into how many MIG instances each is cut.
    bool counter = true;
    std::size_t instances = 1;
  };

  Identity cpu;
  std::size_t sockets = 1;
  std::size_t cores = 1;
  std::size_t threads = 1;
  std::size_t memory_domains = 1;
  Clocks clocks;
  /// Nothing where its clock cannot be limited.
  std::optional<Uncore> uncore;
  EventCode stall_event;
  EventCode miss_event;
  /// Nothing on a CPU that cannot count floating-point work.
  std::optional<EventCode> flop_event;
  Memory memory;
  PowerModel power;
  Meters meters;
  Gpus gpus;
  /// Nothing where the kernel offers no hardware events.
  std::optional<Perf> perf;
  bool idle_poll = false;

  Topology topology() const;
  /// The limits that the driver can set, fastest first. The first is no limit at all.
  std::vector<Frequency> limits() const;
  /// The clock of a core under one of those limits, while all cores of its socket are busy, or so many.
  Frequency clock_under(Frequency limit) const { return clock_under(limit, cores); }
  Frequency clock_under(Frequency limit, std::size_t busy_cores) const;
};

Result<Machine> load_machine(const std::string& name_or_path);

}  // namespace ecos::sim
