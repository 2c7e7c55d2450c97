#pragma once

// Slurm's header declares the callbacks outside its own extern "C", and they must stay visible.
#pragma GCC visibility push(default)
extern "C" {
#include <slurm/spank.h>
}
#pragma GCC visibility pop

#include <span>

#include "ecos/protocol/jobs/job_messages.hpp"
#include "ecos/protocol/messages.hpp"

// The plugin passes on what the user and Slurm say, and prints what comes back. ecosd makes every decision.
namespace ecos::spank {

/// The plugin's arguments in plugstack.conf.
struct Arguments {
  std::string run_dir = "/run/ecos";
  std::optional<std::string> shared_records;
  /// How long a summary waits for other nodes' records.
  Seconds deadline{2};
  bool ask_controller = true;
};

/// A callback's context.
struct Call {
  spank_t handle;
  Arguments arguments;
};

// options.cpp
Arguments parse_arguments(std::span<char* const> words);
void register_options(spank_t handle);
/// What the command line gave.
JobOptions given_flags();
/// Due once the options of a job or step, or of one of its components, have been read.
void end_component(spank_t handle, bool makes_job);
/// From the job's environment on a node, else from this process's.
std::optional<std::string> variable(spank_t handle, const std::string& name, std::size_t longest = 256);
std::optional<std::int64_t> number_variable(spank_t handle, const std::string& name);
/// A variable with a bad value counts as unset; with `warn`, the user is told.
JobOptions given_environment(spank_t handle, bool warn);

/// How srun tells its steps that they are the whole job, and who prints the summary: "srun" or "node".
inline constexpr const char* summary_variable = "SLURM_ECOS_SUMMARY";

/// How a job hands its own options to its steps.
inline constexpr const char* job_options_variable = "SLURM_ECOS_JOB_FLAGS";

// client.cpp: in srun, sbatch and salloc.
void prepare_submission(const Call& call);
void note_allocation(const Call& call);
void finish_submission(const Call& call);

// node.cpp: in slurmstepd.
void start_job(const Call& call);
void start_step(const Call& call);
void check_cpuset(const Call& call);
void end_task(const Call& call);
void end_step(const Call& call);
void end_job(const Call& call);

// controller.cpp
/// It gives up after the time. Where only the further questions fail, it answers the first.
Result<Allocation> ask_controller(std::int64_t job, Questions questions, bool ended, Seconds patience);

// resources.cpp
/// From slurmstepd's own environment, because the name goes into a file's name and the job's is the user's.
std::string node_name();
std::string user_name(std::int64_t uid);
/// Takes Slurm's lists, such as n[1-4].
bool lists_this_node(const std::string& nodes);
std::vector<GpuSlot> gpu_slots(const CpuSet& positions);
/// Nothing unless Slurm confines the task. Under cgroup v2, slurmstepd itself has other CPUs than its step.
std::optional<CpuSet> step_cpuset(std::int64_t task);

// daemon_link.cpp
/// A launch may wait for the prolog's request, the extern step's and its own. Together they stay under a second.
inline constexpr Seconds long_patience{0.55};
inline constexpr Seconds short_patience{0.15};
/// Gives up at once if the daemon has already let this process wait in vain, so that the waits do not add up.
Result<Json> ask(const Call& call, const Request& request, Seconds patience);
/// The same, but if the daemon does not take the request, it waits in `run_dir` under `key` for one that does.
Result<Json> deliver(const Call& call, Request request, Seconds patience, std::int64_t job, const std::string& key);
/// Drops what waits there for the job under the key, or under any if it is empty.
void forget(const Call& call, std::int64_t job, const std::string& key);
/// Whether a daemon that is away is likely to come back and catch up, with all that happened meanwhile.
bool daemon_will_catch_up(const Call& call);

// summary.cpp
struct SummaryRequest {
  std::int64_t job = 0;
  std::int64_t uid = 0;
  std::int64_t nodes = 1;
  ReportFormat format = ReportFormat::summary;
  /// From this machine's daemon.
  Result<JobFigures> local;
};
/// Merges the nodes' records, waiting for them until the deadline. Empty if there is nothing to say.
std::string summarise(const Call& call, const SummaryRequest& request);
/// The size of the job in the environment, with all its components if it is heterogeneous.
std::int64_t nodes_of_whole_job(spank_t handle);

}  // namespace ecos::spank
