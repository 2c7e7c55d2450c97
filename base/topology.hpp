#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/parse.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

struct Core {
  CpuSet cpus;
  /// The kernel's package number.
  std::size_t socket = 0;
  /// The NUMA node whose memory bandwidth the core draws on. A socket can hold several.
  std::size_t memory_domain = 0;

  bool operator==(const Core&) const = default;
};

/// The online CPUs. Per-CPU data everywhere is indexed by CPU number, so it has holes where CPUs are offline.
struct Topology {
  /// In hwloc's logical order, which is also how Slurm numbers cores.
  std::vector<Core> cores;

  /// Numbered as Linux does on x86: all first threads, then all second ones.
  static Topology uniform(std::size_t sockets, std::size_t cores_per_socket, std::size_t threads_per_core);

  CpuSet cpus() const;
  CpuSet cpus_of(std::size_t socket) const;
  /// One more than the highest CPU, socket and memory domain.
  std::size_t cpu_limit() const;
  std::size_t socket_limit() const;
  std::size_t memory_domain_limit() const;

  bool operator==(const Topology&) const = default;
};

/// A clock that ECOS can limit.
enum class Knob : std::uint8_t { core, uncore };
inline constexpr Names<Knob, 2> knob_names{{"core", "uncore"}};

/// CPUs that share a clock: the threads of a core or a CPUFreq policy, or all that one uncore serves. Wherever domains
/// are listed, those of the core clock come first.
struct ClockDomain {
  CpuSet cpus;
  /// The limit without ECOS.
  Frequency baseline;
  /// The caps that may be set: below the baseline, not below the floor, fastest first.
  std::vector<Frequency> steps;
  Knob knob = Knob::core;

  bool operator==(const ClockDomain&) const = default;
};

/// The multiples of 100 MHz from `floor` to clearly below `baseline`, fastest first.
std::vector<Frequency> steps_between(Frequency floor, Frequency baseline);

/// An upper bound on a domain's clock. Nothing means the baseline.
using Cap = std::optional<Frequency>;

/// What a domain really ran under during a sample.
struct CapInForce {
  Cap cap;
  /// False while a new cap would not be written: another writer holds the domain, say, or it is offline.
  bool writable = true;

  bool operator==(const CapInForce&) const = default;
};

}  // namespace ecos
