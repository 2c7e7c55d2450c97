#pragma once

#include <array>
#include <map>

#include "ecos/ecosd/node.hpp"
#include "ecos/protocol/progress.hpp"

namespace ecos {

/// By `EnergyDomain`; nothing where no meter has counted.
using DomainEnergy = std::array<std::optional<Energy>, energy_domain_names.list.size()>;

/// What a job has done on this node since it started. Times but `elapsed` are summed over threads.
struct Usage {
  Seconds elapsed{};
  DomainEnergy energy;
  bool apportioned = false;
  bool gaps = false;
  /// By `EnergyDomain`: whether it went unmetered for a while.
  std::array<bool, energy_domain_names.list.size()> unmetered{};
  bool coarse = false;

  /// Whether a cap was ever in force on one of its CPUs, and whether the counters ever worked.
  bool touched = false;
  bool counted = false;
  Seconds active{};
  Seconds capped{};
  Seconds uncore_capped{};
  /// The uncore's caps, times how long each held.
  double uncore_cycles = 0;
  Seconds memory_bound{};
  Seconds busy{};
  double cycles = 0;
  double stall_cycles = 0;
  double instructions = 0;
  double flops = 0;
  double misses = 0;
  /// In elapsed time: how long none of its CPUs had counts, and how long one ran below what ECOS allowed it.
  Seconds uncounted{};
  Seconds held_down{};
  /// By the name of a reason: how long it kept threads uncapped.
  std::map<std::string, double, std::less<>> uncapped_for;
  ProgressSums progress;

  /// How long, in elapsed time, a power limit held down one of its clocks, and the last few limits that did.
  Seconds power_limited{};
  std::vector<Order> power_limits;

  /// The governor's estimates. The saving is in package and DRAM energy.
  Seconds lost{};
  /// What ECOS's own samples cost, beside `lost`.
  Seconds interrupted{};
  Energy saved;
  bool lost_unknown = false;
  bool saved_unknown = false;

  std::optional<Energy> of(EnergyDomain domain) const { return energy.at(static_cast<std::size_t>(domain)); }
  /// The energy of the widest scope that is metered, and that scope's name.
  std::optional<Energy> total() const;
  std::string_view scope() const;
  /// Whether a figure that is given lacks energy.
  bool incomplete() const;
  std::optional<Energy> estimated_saving() const;
  std::optional<double> estimated_slowdown() const;
};

/// Adds ticks to jobs' usage; all but the energy, which is `Ledger`'s.
class UsageCounter {
 public:
  explicit UsageCounter(const TickView& tick);

  /// Returns the counts of the threads that ran uncapped.
  ThreadSample add(const CpuSet& cpus, Usage& usage) const;

 private:
  /// A socket's estimated saving, and its running threads that were capped and that lost time.
  struct Socket {
    Energy saving;
    double capped = 0;
    double slowed = 0;
  };

  void add_hindrances(const CpuSet& cpus, Usage& usage) const;
  bool held_down(Cpu cpu, const Usage& usage) const;
  void add_power_limit(Usage& usage) const;
  void add_effects(Cpu cpu, const Socket& socket, Usage& usage) const;

  const TickView& tick_;
  std::vector<Socket> sockets_;
};

}  // namespace ecos
