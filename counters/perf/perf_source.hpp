#pragma once

#include <array>
#include <memory>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/counters/events.hpp"
#include "ecos/counters/source.hpp"
#include "ecos/files/files.hpp"

namespace ecos {

/// The `type` and `config` of perf_event_open.
struct PerfEvent {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
};

struct PerfEvents {
  PerfEvent cycles;
  PerfEvent instructions;
  PerfEvent stalls;
  /// These two are left out on a CPU where they cannot be opened or scheduled.
  std::optional<PerfEvent> misses;
  std::optional<PerfEvent> reference_cycles;
  Frequency reference;
  /// Summed. They are counted on all CPUs or on none, and only while there is room for them beside all the others.
  std::vector<PerfEvent> flops;
};

PerfEvents perf_events_for(const CpuIdentity& identity, const Microarchitecture& events);
/// Those of `online` that have the events: on a hybrid CPU, the performance cores.
CpuSet countable_cpus(const CpuSet& online, const Microarchitecture& events);

/// One read of an event group: totals since it was opened.
struct GroupReading {
  std::uint64_t size = 0;
  std::uint64_t time_enabled = 0;
  std::uint64_t time_running = 0;
  std::array<std::uint64_t, 7> values{};
};

/// Whether the kernel kept the group on the PMU between two reads. Counts of a multiplexed group are guesses.
bool counted_throughout(const GroupReading& before, const GroupReading& after);

/// Counters through perf_event_open: one group of events on each CPU, read in one call.
///
/// Where the kernel has too few counters, it gives them to the groups in turn, and a user's counts become guesses. So
/// ECOS then gives up its flops, and next the whole group of that CPU.
class PerfSource final : public CounterSource {
 public:
  /// Whether the kernel accepts the stall event on this CPU. The event is never enabled.
  static Result<> check(Cpu cpu, const PerfEvents& events);
  static Result<std::unique_ptr<CounterSource>> open(const CpuSet& cpus, const PerfEvents& events);

  std::string_view name() const override { return "perf"; }
  SourceState state() const override { return spoilt_ ? SourceState::spoilt : SourceState::running; }
  bool counts_flops() const override { return counts_flops_; }
  bool counts_reference_cycles() const override { return counts_reference_cycles_; }
  double interruptions() const override { return groups_.front().lone_reference ? 2 : 1; }
  std::optional<Fault> read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime deadline) override;

 private:
  struct Group {
    Cpu cpu = 0;
    /// Cycles, instructions and stalls, then the optional events. None while it makes way.
    std::vector<Fd> events;
    std::optional<std::size_t> misses_at;
    std::optional<std::size_t> reference_at;
    /// The floating-point events are those from here on.
    std::size_t flops_at = 0;
    /// Reference cycles that belong to another PMU, and so cannot join the group.
    Fd lone_reference;
    std::uint64_t last_lone_reference = 0;
    std::optional<GroupReading> last;
    bool counted_instructions = false;
  };
  /// A growing wait, in samples.
  struct Pause {
    std::int64_t left = 0;
    std::int64_t length = 0;

    void begin(std::int64_t first_length);
    /// True once, in the sample in which it ends.
    bool ends() { return std::exchange(left, std::max<std::int64_t>(left - 1, 0)) == 1; }
  };
  /// What one read found, by CPU.
  struct Findings {
    CpuSet shared;
    CpuSet starved;
    bool jumped = false;
    bool fell_silent = false;
  };

  static Result<Group> open_group(Cpu cpu, const PerfEvents& events);
  ThreadSample read_group(Group& group, Seconds elapsed, Findings& findings) const;
  bool add_flops(Group& group) const;
  void add_flops();
  void drop_flops();
  void share_counters(const Findings& findings);
  std::optional<Fault> fault_of(const Findings& findings) const;

  PerfEvents events_;
  std::vector<Group> groups_;
  /// Parallel to `groups_`.
  std::vector<Pause> pauses_;
  Pause flops_pause_;
  bool counts_flops_ = false;
  bool counts_reference_cycles_ = false;
  bool spoilt_ = false;
};

}  // namespace ecos
