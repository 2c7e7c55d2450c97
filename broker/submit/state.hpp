#pragma once

#include <map>
#include <set>

#include "ecos/base/json.hpp"
#include "ecos/broker/shell/shell.hpp"
#include "ecos/files/files.hpp"

// What is kept of a submission. Field names are the JSON keys.
namespace ecos::broker {

constexpr int submission_version = 2;

/// A file or folder to copy. Both paths are absolute.
struct Transfer {
  std::string here;
  std::string there;
  bool folder = false;
  bool executable = false;
  /// Each element of an array has its own, with a dot and the index at the end.
  bool per_element = false;
  bool done = false;
};

/// For one element, where the task is an array.
struct Measured {
  std::optional<Seconds> time_s;
  std::optional<Energy> energy_j;
  std::string scope;
  /// `energy_j` with the rest of the nodes added, as in the prediction.
  std::optional<Energy> node_energy_j;
  std::size_t records = 0;
};

struct SubmittedTask {
  std::string id;
  /// Indices of earlier tasks.
  std::vector<std::size_t> parents;
  std::string site;
  std::string placement;
  std::string folder;
  /// Holds the script, and what it leaves for the broker.
  std::string control;
  std::optional<Seconds> walltime_s;
  std::int64_t elements = 1;
  /// Without the dependencies and the script's path.
  std::vector<std::string> command;
  std::string script;
  /// Where the site has the script, if that is not `script` in the control folder.
  std::string own_path;
  /// The script is the user's own, and leaves no traces.
  bool as_written = false;
  /// The user's file is what Slurm reads, so nothing is written to `own_path`.
  bool in_place = false;
  /// An older job with this script is not this task.
  Seconds prepared{};
  /// Below `folder`, for its streams. Slurm makes none.
  std::vector<std::string> subfolders;
  std::vector<Transfer> stage_in;
  std::vector<Transfer> stage_out;
  std::optional<Seconds> predicted_time_s;
  std::optional<Energy> predicted_energy_j;
  /// The mean over its nodes.
  Power platform_w;

  /// Slurm's id; zero until it is queued.
  std::int64_t job = 0;
  /// Slurm's word, or UNSUBMITTED, or LOST.
  std::string state = "UNSUBMITTED";
  /// When the broker saw that it had ended.
  std::optional<Seconds> ended;
  std::optional<std::int64_t> exit_status;
  bool started = false;
  /// The indices of the elements that have left an exit status.
  std::set<std::string> exited;
  /// Those of them that have succeeded, in this try or an earlier one.
  std::set<std::string> succeeded;
  Measured measured;
  /// No more records are expected.
  bool recorded = false;
  std::vector<std::string> problems;

  void note_exit(const std::string& element, std::int64_t status);
  std::string script_path() const { return own_path.empty() ? control + "/script" : own_path; }
  bool completed() const { return state == "COMPLETED"; }
  bool active() const { return job != 0 && !ended; }
};

struct SubmissionSite {
  std::vector<std::string> slurm;
  Seconds timeout_s{};
  std::string records;
  /// The submission's folder there.
  std::string root;

  Shell shell() const { return {slurm, timeout_s}; }
};

struct Submission {
  int version = submission_version;
  std::string id;
  std::string name;
  /// The job file; empty in version 1.
  std::string source;
  /// Where an sbatch script was submitted, since it does other work in another folder.
  std::string submitted_in;
  Seconds submitted{};
  /// How often it has been resumed.
  int resumed = 0;
  /// Set before the first sbatch. From then on only the sites know what is queued.
  bool attempted = false;
  bool cancelled = false;
  std::map<std::string, SubmissionSite> sites;
  /// In the order of submission.
  std::vector<SubmittedTask> tasks;

  bool complete() const;
  /// Whether a task has ended without success.
  bool has_failures() const;
  std::size_t active() const;
};

/// The folder `submissions` beside the history.
class SubmissionStore {
 public:
  explicit SubmissionStore(const std::string& database);

  std::vector<std::string> ids() const;
  bool has(const std::string& id) const { return exists(path_of(id)); }
  Result<Submission> load(const std::string& id) const;
  /// The oldest first. It warns of those that cannot be read.
  std::vector<Submission> load_all() const;
  /// By its id, or by a job's name for its latest.
  Result<Submission> find(const std::string& wanted) const;
  Result<> save(const Submission& submission) const;
  /// Waits until no other process works on any submission of the same job.
  Result<Fd> lock(const std::string& id) const;

 private:
  std::string path_of(const std::string& id) const { return folder_ + '/' + id + ".json"; }

  std::string folder_;
};

void warn_of_submission(std::string_view message);
void to_json(Json& json, const Measured& value);

}  // namespace ecos::broker
