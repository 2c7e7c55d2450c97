#pragma once

#include <map>

#include "ecos/ecosd/books/by_domain.hpp"
#include "ecos/ecosd/node.hpp"
#include "ecos/protocol/progress.hpp"

namespace ecos {

using ReasonTimes = std::map<std::string, double, std::less<>>;

/// What caps did to some work. Times are summed over threads.
struct CapEffects {
  /// Whether a cap was ever in force on one of its CPUs.
  bool touched = false;
  Seconds active{};
  /// The governor's estimates. The saving is in package and DRAM energy.
  Seconds lost{};
  Energy saved;
  /// What ECOS's own samples cost, beside `lost`.
  Seconds interrupted{};
};

/// How long CPUs and GPUs were held, and how busy the CPUs were. No meter goes into it, so it gives nothing away.
struct Weights {
  double cpus = 0;
  double gpus = 0;
};

/// What a job has done on this node since it started. Times from `capped` on are summed over threads.
struct Usage : CapEffects {
  /// Without the time that it was suspended.
  Seconds elapsed{};
  Seconds suspended{};
  /// The parts of `elapsed` in which no step ran, and whose energy is an estimate.
  Seconds stepless{};
  Seconds extrapolated{};
  DomainEnergy energy;
  Weights weights;
  bool apportioned = false;
  bool gpus_shared = false;
  bool gaps = false;
  /// Whether it went unmetered for a while.
  ByDomain<bool> unmetered;

  /// Whether the counters ever worked.
  bool counted = false;
  Seconds capped{};
  Seconds uncore_capped{};
  Seconds core_capped{};
  /// The caps of each knob, and the baselines of the capped cores, times how long each held.
  double uncore_cycles = 0;
  double core_cap_cycles = 0;
  double baseline_cycles = 0;
  /// Since the job's start: when its first cap was set, and when the last was still in force.
  std::optional<Seconds> capped_from;
  std::optional<Seconds> capped_until;
  Prospect prospect;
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
  /// By the name of a reason: how long it kept threads uncapped, and capped.
  ReasonTimes uncapped_for;
  ReasonTimes capped_for;
  ProgressSums progress;

  /// How long, in elapsed time, a power limit held down one of its clocks, and the last few limits that did.
  Seconds power_limited{};
  std::vector<Order> power_limits;

  bool lost_unknown = false;
  bool saved_unknown = false;

  /// Whether the domain is in the total, which has the widest scope that is metered.
  bool counts(EnergyDomain domain) const;
  std::optional<Energy> total() const;
  /// The names of the domains that count.
  std::string scope() const;
  /// Whether a figure that is given lacks energy.
  bool incomplete() const;
  std::optional<Energy> estimated_saving() const { return estimated_saving(*this); }
  std::optional<double> estimated_slowdown() const { return estimated_slowdown(*this); }
  /// Of a part of the job. The parts' savings add up to the job's.
  std::optional<Energy> estimated_saving(const CapEffects& part) const;
  std::optional<double> estimated_slowdown(const CapEffects& part) const;
  /// What control would have saved at one of the survey's budgets.
  std::optional<Energy> survey_saving(std::size_t budget) const;
};

/// Adds ticks to jobs' usage; all but the energy, which is `Ledger`'s.
class UsageCounter {
 public:
  explicit UsageCounter(const TickView& tick);

  /// Returns the counts of the threads that ran uncapped.
  ThreadSample add(const CpuSet& cpus, Usage& usage) const;
  void add(Cpu cpu, double share, CapEffects& effects) const;

 private:
  /// A socket's estimated saving, and its running threads that were capped and that lost time.
  struct Socket {
    Energy saving;
    double capped = 0;
    double slowed = 0;
  };

  void add_causes(const CpuSet& cpus, Usage& usage) const;
  void add_hindrances(const CpuSet& cpus, Usage& usage) const;
  bool held_down(Cpu cpu, const Usage& usage) const;
  void add_power_limit(Usage& usage) const;
  void add_capping(Cpu cpu, Usage& usage) const;

  const TickView& tick_;
  std::vector<Socket> sockets_;
  /// By CPU.
  std::vector<std::size_t> socket_of_;
};

}  // namespace ecos
