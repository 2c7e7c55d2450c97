#pragma once

#include <span>
#include <vector>

#include "ecos/base/fault.hpp"
#include "ecos/base/sample.hpp"
#include "ecos/clocks/domains.hpp"
#include "ecos/clocks/journal.hpp"
#include "ecos/clocks/limit.hpp"
#include "ecos/clocks/restore.hpp"

namespace ecos {

/// Why a domain does not take ECOS's caps.
enum class DomainTrouble : std::uint8_t { none, yielded, stuck, ineffective, unwritable };
inline constexpr Names<DomainTrouble, 5> trouble_names{{"none", "yielded", "stuck", "ineffective", "unwritable"}};

/// The node's CPUFreq limits. Nothing is written before the journal can undo it, and no one else's limit is raised.
class Clocks {
 public:
  /// Undoes what an earlier run left, then finds the baselines. Without `control`, it never writes a limit of its own.
  Clocks(Journal journal, std::vector<JournalEntry> recovered, const Topology& topology, std::optional<Frequency> floor,
         bool control);

  /// Lifts all caps and reads the policies again: after a hotplug, a change of driver or a new config.
  void reconfigure(const Topology& topology, std::optional<Frequency> floor, bool control);
  /// Whether the driver, a baseline or the site's minimum has changed, so that `reconfigure` is due.
  bool outdated();

  std::span<const ClockDomain> domains() const { return layout_.domains; }
  std::span<const CapInForce> in_force() const { return in_force_; }
  /// By domain. Writes only what changes.
  void apply(std::span<const Cap> caps);
  /// Lifts the caps of these CPUs now, and waits up to `patience` for the kernel to show it. False if one may remain.
  bool lift(const CpuSet& cpus, Seconds patience);
  /// Notices caps that do not move the measured clock. Call it before `apply`.
  void check_effect(const Sample& sample);
  /// Lifts all caps for good.
  RestoreReport release();

  /// Another writer on these CPUs is no trouble: a job has asked Slurm for its own clock.
  void expect_writer(CpuSet cpus) { expected_ = std::move(cpus); }
  DomainTrouble trouble(std::size_t domain) const;
  std::uint64_t write_errors() const { return write_errors_; }
  std::string driver() const { return policies_.empty() ? "none" : policies_.front().driver; }
  void add_faults(Faults& faults) const;

 private:
  struct Tracked {
    Limit limit;
    Attribute file;
    /// What the journal lists for it.
    std::vector<Frequency> journalled;
    bool readable = true;
    std::string write_error;
    SteadyTime retry_at;
  };
  struct Effect {
    int samples_too_fast = 0;
    int samples_to_rest = 0;
    bool ineffective = false;
  };
  struct Change {
    std::size_t policy;
    Cap cap;
  };

  void discover(const Topology& topology, std::optional<Frequency> floor, bool control);
  void look(std::size_t policy, SteadyTime now);
  bool writable(std::size_t domain, SteadyTime now) const;
  void plan_changes(std::span<const Cap> caps);
  bool journal_changes(SteadyTime now);
  void write(const Change& change, SteadyTime now);
  void update_in_force(SteadyTime now);
  std::vector<JournalEntry> entries(SteadyTime now) const;

  Journal journal_;
  /// Entries for policies that are offline, or were when they should have been restored.
  std::vector<JournalEntry> left_;
  std::vector<CpufreqPolicy> policies_;
  std::vector<Tracked> tracked_;
  DomainLayout layout_;
  std::vector<CapInForce> in_force_;
  std::vector<Effect> effects_;
  std::vector<Change> changes_;
  CpuSet expected_;
  Attribute driver_file_;
  Attribute minimum_file_;
  std::optional<std::int64_t> minimum_;
  bool control_ = false;
  bool probed_ = false;
  bool baseline_moved_ = false;
  /// Whether the spare copy is up to date.
  bool spare_written_ = false;
  std::size_t next_look_ = 0;
  std::uint64_t write_errors_ = 0;
  std::string journal_error_;
  SteadyTime journal_retry_at_;
};

}  // namespace ecos
