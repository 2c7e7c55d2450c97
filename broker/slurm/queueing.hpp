#pragma once

#include <span>

#include "ecos/broker/shell/shell.hpp"

// Queueing jobs, asking for their states and cancelling them.
namespace ecos::broker::slurm {

struct Queueing {
  /// From `sbatch_command`.
  Words command;
  /// Jobs that must succeed first.
  std::vector<std::int64_t> parents;
  /// The job's working folder, and one of its own in which sbatch's answer is kept as `job`.
  std::string folder;
  std::string control;
  std::string script_path;
  /// What to write there; empty if it is there already.
  std::string_view script;
};

/// Gives the job's id. A second call with the same control folder queues nothing, and gives the same id.
Result<std::int64_t> queue_job(const Shell& shell, const Queueing& job);

/// A job, or one element or component of it.
struct JobState {
  /// Of the whole.
  std::int64_t job = 0;
  /// Slurm's word.
  std::string state;
  /// An array's index, or else 0.
  std::string element = "0";
  /// As a shell gives it. Nothing unless it has run and ended.
  std::optional<std::int64_t> exit_status;
  Seconds elapsed{};
  /// These two are only known while the controller remembers the job.
  Seconds submitted{};
  /// The script's path, a bar and the working folder, either of which may hold bars itself.
  std::string origin;

  /// In any folder, if none is given.
  bool runs(const std::string& script_path, const std::string& folder) const {
    return folder.empty() ? origin.starts_with(script_path + '|') : origin == script_path + '|' + folder;
  }
};

struct JobStates {
  std::vector<JobState> jobs;
  /// What `afterwards` printed.
  std::string rest;
};

/// The user's jobs that the controller knows, and those of `also` that only the accounting still does. In the same
/// login, it then runs a script with one argument.
Result<JobStates> ask_job_states(const Shell& shell, std::span<const std::int64_t> also, std::string_view afterwards,
                                 const std::string& argument);
JobStates read_job_states(std::string_view queue, std::string_view accounting);
bool is_final_state(std::string_view state);

/// Jobs that have ended are passed over.
Result<> cancel_jobs(const Shell& shell, const Words& ids);

/// Shell words for a script that runs as a job: its id, and its index in an array or else nothing.
inline constexpr std::string_view own_job_id = "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}";
inline constexpr std::string_view own_element = "$SLURM_ARRAY_TASK_ID";
/// Lines of such a script that bind its tasks to their cores, and that give each as many threads.
inline constexpr std::string_view bind_tasks = "export SLURM_CPU_BIND=cores\n";
inline constexpr std::string_view fill_cores_with_threads =
    "export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1} OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}\n";
inline constexpr std::string_view launcher = "srun";

}  // namespace ecos::broker::slurm
