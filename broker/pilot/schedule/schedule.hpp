#pragma once

#include <functional>
#include <set>

#include "ecos/broker/pilot/schedule/cores.hpp"
#include "ecos/broker/pilot/schedule/graph.hpp"

namespace ecos::broker {

struct TaskStart {
  TaskIndex task = 0;
  Shares shares;
};

/// Decides which task starts next, and on how many cores. It does no I/O.
///
/// A task with a range of cores is sized by Algorithm 1 of ComPat's deliverable D2.3: the free cores, less those that
/// ready tasks of a fixed size need, are shared among the ready tasks that have a range.
class Schedule {
 public:
  /// What is known of a task before it runs.
  struct Memory {
    /// Its time on its least cores.
    std::function<std::optional<Seconds>(const PilotJob&, std::int64_t iteration)> expected;
    /// How an earlier run has ended it, if that stands.
    std::function<std::optional<TaskState>(const PilotJob&, std::int64_t iteration)> outcome;
  };

  explicit Schedule(const Shares& nodes, Memory memory = {}) : cores(nodes), memory_(std::move(memory)) {}

  /// All or nothing. It refuses a task that the allocation cannot hold.
  Result<TaskRange> add(std::vector<PilotJob> jobs);
  /// The longest of the ready tasks that fit now. It counts as executing.
  std::optional<TaskStart> next();
  /// `shares` are those of its start; none for a task that has not started.
  void end(TaskIndex index, TaskState state, const Shares& shares);
  /// For a task that was stopped through no fault of its own. It does not start again.
  void leave_unfinished(const TaskStart& start);

  /// Idle nodes that no task still to start can need, if `reserved` cores stay free besides.
  Words spare_nodes(std::int64_t reserved) const;
  std::int64_t unended() const;
  /// Those that have started, in their order.
  const std::vector<TaskIndex>& started() const { return started_; }

  TaskGraph graph;
  CorePool cores;

 private:
  using Priority = std::pair<Seconds, TaskIndex>;

  Priority priority_of(TaskIndex index) const { return {-graph.tasks[index].expected, index}; }
  void make_ready(std::vector<TaskIndex> tasks, bool may_inherit);
  void drop_ready(TaskIndex index);

  Memory memory_;
  std::map<TaskShape, std::set<Priority>> ready_;
  std::vector<TaskIndex> started_;
  /// The cores that are free now are being shared evenly, though the last tasks may get only their least.
  bool sharing_ = false;
};

struct SimulatedRun {
  Seconds makespan{};
  Seconds core_time{};
};

/// Runs all tasks that can, where each takes the time that `duration` gives for its cores.
SimulatedRun simulate(Schedule& schedule, const std::function<Seconds(TaskIndex, std::int64_t cores)>& duration);

}  // namespace ecos::broker
