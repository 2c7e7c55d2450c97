#pragma once

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/json.hpp"
#include "ecos/protocol/jobs/job_options.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

// The bodies of the socket's messages about jobs. Field names are the JSON keys.
namespace ecos {

/// Where the plugin leaves the requests that the daemon did not take, for it to find later.
inline std::string pending_folder(const std::string& run_dir) { return run_dir + "/pending"; }

/// The running jobs, where they outlive the daemon but not the boot.
inline std::string running_jobs_file(const std::string& run_dir) { return run_dir + "/jobs"; }

/// Who and what a job is. In a step's request, its user can influence all but `job`, `uid`, `user` and `node`.
struct JobFacts {
  std::int64_t job = 0;
  std::int64_t restart = 0;
  std::optional<std::int64_t> het_job;
  std::optional<std::int64_t> array_job;
  std::optional<std::int64_t> array_task;
  std::int64_t uid = 0;
  std::string user;
  std::string account;
  std::string cluster;
  std::string partition;
  std::string name;
  std::string node;
  std::int64_t nodes = 1;
  bool gpus = false;
};

/// One of the GPUs that Slurm deals out on a node.
struct GpuSlot {
  /// In the node's list of them.
  std::int64_t position = 0;
  /// Its device file, where gres.conf decides the list's order.
  std::string file;

  bool operator==(const GpuSlot&) const = default;
};

/// The node as Slurm has it.
struct SlurmNode {
  std::int64_t cpus = 0;
  /// Without those that it keeps for the system.
  std::int64_t usable_cpus = 0;
  std::int64_t threads_per_core = 1;
  bool deals_out_gpus = false;
};

/// "allocation": what Slurm's controller says about a job.
struct Allocation {
  JobFacts facts;
  /// Since Slurm started the job, and how much of that it was suspended. Nothing if it has been requeued.
  std::optional<Seconds> age;
  std::optional<Seconds> suspended;
  /// This comes from the epilog.
  bool ended = false;
  /// Whether it keeps all other jobs off the node.
  bool whole_node = false;
  /// These two come only where no step would tell them. Cores are in Slurm's numbering, and none means all.
  std::optional<CpuSet> cores;
  std::optional<std::vector<GpuSlot>> gpus;
  std::optional<SlurmNode> node;
};

/// What the daemon would like the plugin to ask the controller. It is the reply to "job_start" and "job_questions".
struct Questions {
  bool job = false;
  bool cores = false;
  bool gpus = false;
  bool node = false;
};

/// "job_start", from the prolog, which knows the job's options and GPUs but not its cores.
struct JobStart {
  std::int64_t job = 0;
  JobOptions flags;
  JobOptions environment;
  std::optional<std::vector<GpuSlot>> gpus;
};

/// "step_start". Sent again with `cpuset` where Slurm confines the step to other CPUs than its cores suggest.
struct StepStart {
  JobFacts facts;
  std::int64_t step = 0;
  /// The step's slurmstepd.
  std::int64_t pid = 0;
  /// The step is the job: a batch script, or an srun that made its own allocation.
  bool whole_job = false;
  /// The step only holds the allocation, as Slurm's extern step does.
  bool passive = false;
  bool cpu_freq = false;
  /// In Slurm's numbering of cores.
  CpuSet job_cores;
  CpuSet step_cores;
  /// How many CPUs Slurm takes `step_cores` to have.
  std::int64_t cpu_count = 0;
  std::optional<CpuSet> cpuset;
  JobOptions flags;
  JobOptions environment;
  std::optional<std::vector<GpuSlot>> gpus;
  /// The job's own options, for a node on which no prolog has told them.
  std::optional<JobStart> job_options;
  /// Then the account in `facts`, which a user can set, is only for a daemon that takes no "allocation".
  bool asks_controller = false;
};

struct StepAdmission {
  CpuSet cpus;
  /// False if the step must run uncapped and a cap could not be lifted.
  bool confirmed = true;
  /// Nothing from a daemon that takes no "allocation".
  std::optional<Questions> questions;
};

/// "step_end".
struct StepEnd {
  std::int64_t job = 0;
  std::int64_t step = 0;
  std::optional<std::int64_t> exit_status;
};

/// The reply to "step_end" and "job_figures": this node's part of the summary, and where the others' are.
struct JobFigures {
  std::optional<JobRecord> record;
  std::optional<std::string> shared_records;
};

/// A figure now, and what it would be without caps.
struct AgainstFullSpeed {
  std::optional<double> now;
  std::optional<double> full_speed;
  std::optional<double> relative;
};

/// The reply to "job".
struct JobView {
  /// So far.
  JobRecord record;
  std::optional<double> progress;
  /// How long the job had run when it reported that, and its first report. Nothing from before the daemon's start.
  std::optional<Seconds> progress_at_s;
  std::optional<double> first_progress;
  std::optional<Seconds> first_progress_at_s;
  bool suspended = false;
  std::optional<Seconds> estimated_remaining_s;
  AgainstFullSpeed clock_hz;
  AgainstFullSpeed stall_ratio;
  AgainstFullSpeed instructions_per_s;
  AgainstFullSpeed power_w;
};

ECOS_JSON_DECLARE(JobFacts)
ECOS_JSON_DECLARE(GpuSlot)
ECOS_JSON_DECLARE(SlurmNode)
ECOS_JSON_DECLARE(Allocation)
ECOS_JSON_DECLARE(Questions)
ECOS_JSON_DECLARE(JobStart)
ECOS_JSON_DECLARE(StepStart)
ECOS_JSON_DECLARE(StepAdmission)
ECOS_JSON_DECLARE(StepEnd)
ECOS_JSON_DECLARE(JobFigures)
ECOS_JSON_DECLARE(JobView)

}  // namespace ecos
