#pragma once

#include <deque>
#include <map>
#include <span>

#include "ecos/base/parse.hpp"
#include "ecos/broker/pilot/requests.hpp"

namespace ecos::broker {

/// With QCG-PilotJob's names.
enum class TaskState : std::uint8_t { queued, executing, succeed, failed, canceled, omitted };
inline constexpr Names<TaskState, 6> task_state_names{
    {"QUEUED", "EXECUTING", "SUCCEED", "FAILED", "CANCELED", "OMITTED"}};

using TaskIndex = std::uint32_t;

struct PilotTask {
  std::uint32_t job = 0;
  TaskState state = TaskState::queued;
  /// It ended in an earlier run of the pilot.
  bool inherited = false;
  /// A parent had already run in this one when it was added.
  bool new_input = false;
  /// Of Algorithm 1; zero for a task of a fixed size.
  std::uint8_t phase = 0;
  /// The parents that have not succeeded yet.
  std::uint32_t unmet = 0;
  std::vector<TaskIndex> children;
  /// Its time on its least cores.
  Seconds expected{};

  std::int64_t cores = 0;
  std::optional<Seconds> start;
  Seconds elapsed{};
  std::optional<int> exit_status;
  std::optional<std::int64_t> step;

  bool has_ended() const { return state > TaskState::executing; }
};

struct GraphJob : PilotJob {
  TaskIndex first_task = 0;
  std::int64_t unended = 0;
  std::int64_t succeeded = 0;
  /// The tasks that wait for all of its own.
  std::vector<TaskIndex> children;
  /// One of its tasks has ended in this run.
  bool has_run = false;
};

/// Some consecutive tasks.
struct TaskRange {
  TaskIndex first = 0;
  TaskIndex end = 0;
};

/// The tasks of a pilot, and what they wait for.
class TaskGraph {
 public:
  /// All or nothing. A job may wait for earlier ones, and for those beside it. Gives the new tasks, among which some
  /// may be omitted already.
  Result<TaskRange> add(std::vector<PilotJob> added);
  /// Gives the tasks that have become ready. After anything but success, all that depend on it are omitted.
  std::vector<TaskIndex> end(TaskIndex index, TaskState state);

  /// "name" or "name:3".
  Result<TaskRange> find(std::string_view name) const;
  const GraphJob& job_of(TaskIndex index) const { return jobs[tasks[index].job]; }
  std::int64_t iteration_of(TaskIndex index) const { return job_of(index).first + index - job_of(index).first_task; }
  std::string name_of(TaskIndex index) const { return job_of(index).task_name(iteration_of(index)); }
  bool has_ended(TaskRange range) const;

  std::deque<GraphJob> jobs;
  std::deque<PilotTask> tasks;

 private:
  struct Edge {
    TaskRange parents;
    TaskIndex child = 0;
  };

  Result<std::vector<Edge>> edges_from(TaskIndex first) const;
  Result<> refuse_cycle(std::span<const Edge> edges, TaskIndex first) const;

  std::map<std::string, std::uint32_t, std::less<>> by_name_;
};

}  // namespace ecos::broker
