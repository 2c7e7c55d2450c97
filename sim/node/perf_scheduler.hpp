#pragma once

#include <list>
#include <optional>
#include <vector>

#include "ecos/sim/node/msr_files.hpp"

namespace ecos::sim {

/// The kernel's perf on one CPU. It gives counters to groups of events, in turn where there are too few. Like the real
/// one it programs the registers and trusts them, so a tool that writes them too spoils its counts.
class PerfScheduler {
 public:
  struct Event {
    TreeEntry::Handle handle = 0;
    /// Nothing for an event that only its fixed counter can count.
    std::optional<std::uint64_t> selector;
    std::optional<std::size_t> fixed;
    /// It needs an even counter and the next.
    bool pair = false;
    std::uint64_t count = 0;
    /// While it runs: its counter's register, and what that held when last read.
    std::uint64_t address = 0;
    std::uint64_t seen = 0;
  };
  struct Group {
    /// The leader first.
    std::vector<Event> events;
    bool pinned = false;
    bool disabled = false;
    bool running = false;
    Seconds time_enabled{};
    Seconds time_running{};
  };

  PerfScheduler(const NodeModel& model, MsrFiles& msrs, Cpu cpu) : model_(model), msrs_(msrs), cpu_(cpu) {}

  /// Both refuse a group that would not fit even alone.
  bool add(Group group);
  bool join(TreeEntry::Handle leader, const Event& event);
  void remove(TreeEntry::Handle handle);
  /// The event's group, up to date.
  const Group* read(TreeEntry::Handle handle);
  /// Whether a group is waiting for its turn.
  bool crowded() const;
  void rotate();

 private:
  /// The values that the control registers are to have.
  struct Controls {
    std::vector<std::uint64_t> selectors;
    std::uint64_t fixed = 0;
  };

  std::list<Group>::iterator find(TreeEntry::Handle handle);
  Controls no_controls() const { return {std::vector<std::uint64_t>(model_.machine().perf->counters)}; }
  bool place(Group& group, Controls& controls) const;
  void update();
  void schedule();
  void program(const Controls& controls);

  const NodeModel& model_;
  MsrFiles& msrs_;
  Cpu cpu_;
  std::list<Group> groups_;
  Controls programmed_ = no_controls();
  Seconds updated_{};
};

}  // namespace ecos::sim
