#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "ecos/base/fault.hpp"
#include "ecos/base/sample.hpp"
#include "ecos/clocks/journal.hpp"
#include "ecos/clocks/limit.hpp"
#include "ecos/clocks/restore.hpp"
#include "ecos/clocks/troubles.hpp"

namespace ecos {

struct ClockSettings {
  std::optional<Frequency> floor;
  bool uncore = false;
  /// Without this, no limit of ECOS's own is ever written.
  bool control = false;
};

/// The node's limits, of every knob. Nothing is written before the journal can undo it, and no one else's limit is
/// raised.
class Clocks {
 public:
  /// Undoes what an earlier run left, then finds the baselines.
  Clocks(Journal journal, std::vector<JournalEntry> recovered, const Topology& topology, const ClockSettings& settings);

  /// Lifts all caps and finds the limits again: after a hotplug, a change of driver or a new config.
  void reconfigure(const Topology& topology, const ClockSettings& settings);
  /// Whether a driver, a baseline or the site's minimum has changed, so that `reconfigure` is due.
  bool outdated();

  std::span<const ClockDomain> domains() const { return layout_.domains; }
  std::span<const CapInForce> in_force() const { return in_force_; }
  /// By domain. Writes only what changes.
  void apply(std::span<const Cap> caps);
  /// Lifts the caps that bear on these CPUs now, and waits up to `patience` for the kernel to show it. False if one may
  /// remain.
  bool lift(const CpuSet& cpus, Seconds patience);
  /// Notices caps that do not move the measured clock. Call it before `apply`.
  void check_effect(const Sample& sample);
  /// Lifts all caps for good.
  RestoreReport release();

  /// A job has asked Slurm for its own clock on these CPUs. They get no cap, and another writer there is no trouble.
  void expect_writer(CpuSet cpus);
  DomainTrouble trouble(std::size_t domain) const;
  /// Whether the kernel or an unexpected writer keeps the domain below its baseline.
  bool held_by_another(std::size_t domain) const;
  std::uint64_t write_errors() const { return write_errors_; }
  bool has(Knob knob) const { return std::ranges::count(domains(), knob, &ClockDomain::knob) > 0; }
  /// CPUFreq's.
  std::string driver() const { return has(Knob::core) ? tracked_.front().found.driver : "none"; }
  void add_faults(Faults& faults) const;

 private:
  struct Tracked {
    FoundLimit found;
    Limit limit;
    Attribute file;
    /// Who found it, and its index there.
    KnobDriver* driver = nullptr;
    std::size_t place = 0;
    /// What the journal lists for it.
    std::vector<Frequency> journalled;
    bool readable = true;
    bool locked = false;
    std::string write_error;
    SteadyTime retry_at;
  };
  struct Effect {
    int samples_too_fast = 0;
    int samples_to_rest = 0;
    bool ineffective = false;
  };
  struct Change {
    std::size_t limit;
    Cap cap;
  };

  void discover(const Topology& topology, const ClockSettings& settings);
  void add_knob(KnobDriver& driver, const Topology& topology, std::span<const Tracked> old, bool probing);
  void look(std::size_t index, SteadyTime now);
  bool writable(std::size_t domain, SteadyTime now) const;
  void plan_changes(std::span<const Cap> caps);
  bool journal_changes(SteadyTime now);
  void write(const Change& change, SteadyTime now);
  void update_in_force(SteadyTime now);
  std::vector<JournalEntry> entries(SteadyTime now) const;

  Journal journal_;
  /// Entries for limits that are offline, or were when they should have been restored.
  std::vector<JournalEntry> left_;
  /// By knob.
  std::vector<std::unique_ptr<KnobDriver>> drivers_;
  std::vector<Tracked> tracked_;
  DomainLayout layout_;
  std::vector<CapInForce> in_force_;
  std::vector<Effect> effects_;
  std::vector<Change> changes_;
  CpuSet expected_;
  bool control_ = false;
  bool probed_ = false;
  bool range_moved_ = false;
  /// Whether the spare copy is up to date.
  bool spare_written_ = false;
  std::size_t next_look_ = 0;
  std::uint64_t write_errors_ = 0;
  std::string journal_error_;
  SteadyTime journal_retry_at_;
};

}  // namespace ecos
