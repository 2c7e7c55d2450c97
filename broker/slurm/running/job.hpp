#pragma once

#include "ecos/broker/shell/shell.hpp"
#include "ecos/broker/slurm/sbatch/options.hpp"
#include "ecos/protocol/jobs/job_messages.hpp"

// Looking at a job that Slurm holds, and into it.
namespace ecos::broker::slurm {

struct Fields;

/// One job, also if it is an array's element or a heterogeneous job's component.
struct JobHandle {
  /// Its own number. One element's is also that of the whole array, which most commands then take it for.
  std::int64_t number = 0;
  /// As Slurm writes it: "60", "60_5" or "60+1".
  std::string id;
  /// The options by which srun starts a step in it.
  Words srun;
};
JobHandle handle_of(const Fields& job);

struct JobDetails {
  JobHandle job;
  std::string name;
  std::string user;
  std::string state;
  std::string partition;
  std::string folder;
  /// The script's path, and its arguments.
  std::string command;
  std::string features;
  std::string excluded;
  /// The first runs the script.
  Words nodes;
  std::int64_t cpus = 0;
  Seconds elapsed{};
  std::optional<Seconds> limit;
  std::int64_t restarts = 0;
  bool is_batch = false;
  bool may_requeue = false;
  /// It is an array's element, or a heterogeneous job's component.
  bool is_element = false;
  bool is_component = false;
  /// Those that ask for the same again, but for the place.
  Options options;

  bool is_running() const { return state == "RUNNING"; }
  bool is_cancelled() const { return state == "CANCELLED"; }
  bool has_failed() const { return state == "FAILED"; }
};

/// For an array or a heterogeneous job, each of its parts.
Result<std::vector<JobDetails>> show_job(const Shell& shell, const std::string& id);
/// Whether `show_job` has failed because the job has ended long ago.
inline bool is_forgotten(const Error& error) { return error.message.find("Invalid job id") != std::string::npos; }
/// As it was submitted.
Result<std::string> script_of(const Shell& shell, std::int64_t job);

/// A line of the queue.
struct ListedJob {
  std::int64_t id = 0;
  std::string user;
  Words partitions;
  /// None while it waits.
  Words nodes;
  std::int64_t node_count = 0;
  std::int64_t cpus = 0;
  bool exclusive = false;
  /// Nothing but other jobs keeps it from starting.
  bool lacks_room = false;
  /// The jobs that it waits for.
  std::vector<std::int64_t> parents;
  /// Its name, if it waits for all earlier jobs of that name and user.
  std::optional<std::string> singleton;

  bool waits_for(const JobDetails& other) const;
};

/// Those that wait or run, the most urgent first.
Result<std::vector<ListedJob>> list_jobs(const Shell& shell);

/// What ecosd says about the job on each of these nodes of it, asked in one step. Fails if none answers.
Result<std::vector<JobView>> view_job(const Shell& shell, const JobHandle& job, const Words& nodes);
/// Where a running step of that name starts.
std::optional<std::string> node_of_step(const Shell& shell, const JobHandle& job, std::string_view name);

struct Entry {
  JobHandle job;
  std::string node;
  std::string folder;
  bool terminal = false;
  /// Slurm adds nothing to the streams, not even its errors.
  bool quiet = false;
};
/// The words in front of a program that is to run beside the job's own, with unbuffered streams.
Words enter_command(const Entry& entry);

}  // namespace ecos::broker::slurm
