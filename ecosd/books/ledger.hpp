#pragma once

#include "ecos/ecosd/books/free_energy.hpp"
#include "ecos/ecosd/books/holders.hpp"

namespace ecos {

/// Hands each joule that the meters count, and each second, to a job or to the unallocated rest. Times are uptimes.
class Ledger {
 public:
  explicit Ledger(const Node& node) : node_(node), settled_at_(node.counters.meters().started().time_since_epoch()) {}

  /// Goes on from an earlier daemon's books. `missed` is what each meter counted since, where that can be told.
  void resume(Seconds settled_at, std::span<const std::optional<Energy>> missed, const DomainEnergy& unallocated);
  /// Shares out what the totals have gained, by the activity in the node's last sample. With `until`, it takes only the
  /// part before then, as if the power had been even. `border` says that a job or a step starts or ends here.
  void settle(std::span<const EnergyReading> readings, std::span<Job> jobs, std::optional<Seconds> until, bool border);
  /// Gives a job that share of what its CPUs, and its GPUs too if `with_gpus`, used since then while no job held them.
  void reassign(std::span<Job> jobs, Job& job, Seconds since, double share, bool with_gpus);
  /// Moves energy from a job to the rest.
  void take_back(Usage& usage, const Amounts& amounts);

  Seconds settled_at() const { return settled_at_; }
  /// Since the first daemon of this boot started, and since this one did.
  const DomainEnergy& unallocated() const { return unallocated_; }
  const DomainEnergy& unallocated_of_late() const { return of_late_; }

 private:
  struct Settled {
    /// Below zero while energy from before this daemon's start is yet to be shared out.
    Energy total;
    std::uint64_t gaps = 0;
    /// That energy is unknown.
    bool blind = false;
  };
  struct Gains;

  Gains take_gains(std::span<const EnergyReading> readings, double part, bool border);
  void add_unallocated(EnergyDomain domain, Energy energy, double share_of_late);

  const Node& node_;
  /// Parallel to the meters' readings.
  std::vector<Settled> settled_;
  Seconds settled_at_;
  DomainEnergy unallocated_;
  DomainEnergy of_late_;
  FreeEnergy free_;
};

}  // namespace ecos
