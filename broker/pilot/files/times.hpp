#pragma once

#include "ecos/broker/history/history.hpp"
#include "ecos/broker/pilot/schedule/graph.hpp"

namespace ecos::broker {

/// How long tasks have taken: in earlier pilots of a request file of this name, or else as jobs of the history that
/// bear the task's name or its job's. The pilots' times lie in `task-times` beside the history.
class TaskTimes {
 public:
  static Result<TaskTimes> open(const std::string& database, const std::string& request_file);

  /// On its least cores.
  std::optional<Seconds> expected(const PilotJob& job, std::int64_t iteration);
  /// Keeps the times of the tasks that have succeeded.
  Result<> save(const TaskGraph& graph);

 private:
  /// Seconds, and the cores on which it took them.
  using Taken = std::pair<double, std::int64_t>;

  explicit TaskTimes(History history) : history_(std::move(history)) {}
  std::optional<Taken> from_history(const std::string& name) const;

  History history_;
  std::string path_;
  std::map<std::string, Taken> taken_;
  /// The last job that was looked up.
  std::pair<std::string, std::optional<Taken>> of_job_;
};

}  // namespace ecos::broker
