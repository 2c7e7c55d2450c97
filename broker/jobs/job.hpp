#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/broker-criteria/task.hpp"
#include "ecos/broker/slurm/sbatch/script.hpp"

// A job file as it was written. Variables such as ${JOB_ID}, arrays and sweeps are not expanded, and all text is the
// user's, to be quoted wherever it goes.
namespace ecos::broker {

constexpr std::size_t largest_job_file = 16U << 20U;

enum class JobFormat : std::uint8_t { sbatch, qcg_script, qcg_xml };

/// One process is started on each of these, and bound to it.
enum class ProcessPer : std::uint8_t { unstated, core, socket, node };

/// How a kernel's processes are laid out on what it is given. Zero leaves a figure open.
struct KernelLaunch {
  std::string kernel;
  std::int64_t processes = 0;
  std::int64_t processes_per_node = 0;
  std::int64_t cores_per_process = 0;
  ProcessPer process_per = ProcessPer::unstated;
  /// What an sbatch script allows with --nodes, in rising order. Of a long range, only some.
  std::vector<std::int64_t> node_counts;
  /// This component's own; the request holds those of all components.
  std::vector<std::string> partitions;
  /// The sbatch options that the broker does not interpret, and those of ECOS, in their order.
  slurm::Options options;

  bool operator==(const KernelLaunch&) const = default;
};

/// A file or folder that is copied to or from the working folder.
struct StagedFile {
  /// In the working folder. Empty if the job does not say.
  std::string name;
  /// A URL, or a path from the job file's folder. Empty if the job does not say.
  std::string location;
  bool folder = false;
  std::size_t line = 0;

  bool operator==(const StagedFile&) const = default;
};

struct JobVariable {
  std::string name;
  std::string value;

  bool operator==(const JobVariable&) const = default;
};

/// What a task runs: its executable, else its application, else its script.
struct JobProgram {
  /// Of a QCG script, the lines that are not directives.
  std::string script;
  std::optional<StagedFile> executable;
  std::string application;
  std::string version;
  std::vector<std::string> arguments;
  std::vector<JobVariable> environment;
  std::vector<std::string> modules;
  std::string preprocess;
  std::string postprocess;
  /// An sbatch script's streams are paths on the site, and stay among its options.
  std::optional<StagedFile> input;
  std::optional<StagedFile> output;
  std::optional<StagedFile> error;

  bool operator==(const JobProgram&) const = default;
};

/// Both ends are included. The step is not zero, and leads from the start towards the end.
struct SweepLoop {
  double start = 0;
  double end = 0;
  double step = 1;
  std::optional<int> decimal_places;
  std::vector<double> except;

  bool operator==(const SweepLoop&) const = default;
};

/// The values of ${PS_name}: a loop or a list.
struct SweepParameter {
  std::string name;
  std::optional<SweepLoop> loop;
  std::vector<std::string> values;
  std::size_t line = 0;

  bool operator==(const SweepParameter&) const = default;
};

/// The id may hold a sweep's variables, so it is not checked here.
struct TaskParent {
  std::string id;
  std::string state = "FINISHED";
  std::size_t line = 0;

  bool operator==(const TaskParent&) const = default;
};

/// A directive or an element that the broker does not understand.
struct NotUnderstood {
  std::string what;
  std::size_t line = 0;

  bool operator==(const NotUnderstood&) const = default;
};

/// The task's program is the macro model of a pilot job, and adds the micro models as it goes.
struct PilotLaunch {
  std::int64_t macro_cores = 1;
  std::int64_t least_micro_cores = 1;
  std::int64_t most_micro_cores = 1;

  bool operator==(const PilotLaunch&) const = default;
};

struct JobTask {
  /// A job that has no plans of its own gets one open plan.
  criteria::Task request;
  /// The name under which its runs are recorded: --ecos-tag, else the job's name.
  std::string application;

  std::size_t line = 0;
  JobProgram program;
  /// Set if the task is an sbatch script that goes to Slurm as it is.
  std::optional<slurm::Script> as_written;
  /// What sbatch's command line is to say over that script.
  slurm::Options overrides;
  std::optional<PilotLaunch> pilot;
  /// One for each kernel.
  std::vector<KernelLaunch> launches;
  std::optional<Seconds> walltime;
  std::string account;
  std::string note;
  std::vector<std::string> notify;
  /// The working folder stays when the task has ended.
  bool persistent = false;
  std::vector<StagedFile> stage_in;
  std::vector<StagedFile> stage_out;
  /// As sbatch takes it: "1-10:2", "1,3,5".
  std::string array;
  std::vector<SweepParameter> sweep;
  std::vector<TaskParent> parents;
  /// The task in whose working folder this one runs.
  std::string extends;
  /// The first hundred.
  std::vector<NotUnderstood> not_understood;

  bool operator==(const JobTask&) const = default;
};

/// A job file, in whatever format it came.
struct Job {
  std::string path;
  std::string name;
  std::vector<JobTask> tasks;
  JobFormat format = JobFormat::sbatch;
  /// Whether the file is saved in a way that sbatch would refuse.
  bool mended = false;
  /// It has no file, and so does not belong to the working folder either.
  bool in_memory = false;

  bool operator==(const Job&) const = default;
};

/// Tells the format from the content. `later` beats the directives of an sbatch script.
Result<Job> parse_job(std::string_view bytes, const std::string& path, const slurm::Options& later = {});
/// Also measures the local files that each task stages in, and prints what the user should know about the file.
Result<Job> load_job(const std::string& path, const slurm::Options& later = {});

/// Where a location lies on this machine. Nothing for a URL other than file:.
std::optional<std::string> local_path_of(const Job& job, std::string_view location);

}  // namespace ecos::broker
