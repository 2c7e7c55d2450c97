#pragma once

#include "ecos/broker/pilot/schedule/schedule.hpp"

namespace ecos::broker {

/// For what a task leaves running, such as the reader of a pipe that is still writing the last of its output.
inline constexpr std::chrono::seconds leftovers_grace(3);

/// How one task is run on the cores that it got.
struct TaskLaunch {
  std::string name;
  Shares shares;
  bool ranks = false;
  /// Commands for bash.
  std::string commands;
  /// Absolute, or empty. srun gathers the output of ranks, so it opens these for them.
  std::string input;
  std::string output;
  std::string error;
};

/// `root` is the pilot's working folder.
TaskLaunch prepare_launch(const TaskGraph& graph, const TaskStart& start, const std::string& root,
                          std::int64_t slurm_job);

/// What `timeout` exits with.
constexpr int time_limit_status = 124;

}  // namespace ecos::broker
