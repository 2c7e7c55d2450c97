#pragma once

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/json.hpp"
#include "ecos/protocol/job_options.hpp"
#include "ecos/protocol/job_record.hpp"

// The bodies of the socket's messages about jobs. Field names are the JSON keys.
namespace ecos {

/// Where the plugin leaves the requests that the daemon did not take, for it to find later.
inline std::string pending_folder(const std::string& run_dir) { return run_dir + "/pending"; }

/// What Slurm says about a job. But for `job`, `uid`, `user` and `node`, its user can influence every field.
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

/// "job_start", from the prolog, which knows the job's options but not its cores.
struct JobStart {
  std::int64_t job = 0;
  JobOptions flags;
  JobOptions environment;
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
};

struct StepAdmission {
  CpuSet cpus;
  /// False if the step must run uncapped and a cap could not be lifted.
  bool confirmed = true;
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
  std::optional<Seconds> estimated_remaining_s;
  AgainstFullSpeed clock_hz;
  AgainstFullSpeed stall_ratio;
  AgainstFullSpeed instructions_per_s;
  AgainstFullSpeed power_w;
};

ECOS_JSON_DECLARE(JobFacts)
ECOS_JSON_DECLARE(JobStart)
ECOS_JSON_DECLARE(StepStart)
ECOS_JSON_DECLARE(StepAdmission)
ECOS_JSON_DECLARE(StepEnd)
ECOS_JSON_DECLARE(JobFigures)
ECOS_JSON_DECLARE(JobView)

}  // namespace ecos
