#include "ecos/broker/submit/state.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "ecos/base/text.hpp"

namespace ecos::broker {

ECOS_JSON_FIELDS(inline, Transfer, here, there, folder, executable, per_element, done)
ECOS_JSON_FIELDS(extern, Measured, time_s, energy_j, scope, node_energy_j, records)
ECOS_JSON_FIELDS(inline, SubmittedTask, id, parents, site, placement, folder, control, walltime_s, elements, command,
                 script, own_path, as_written, in_place, prepared, subfolders, stage_in, stage_out, predicted_time_s,
                 predicted_energy_j, platform_w, job, state, ended, exit_status, started, exited, succeeded, measured,
                 recorded, problems)
ECOS_JSON_FIELDS(inline, SubmissionSite, slurm, timeout_s, records, root)
ECOS_JSON_FIELDS(inline, Submission, version, id, name, source, submitted_in, submitted, resumed, attempted, cancelled,
                 sites, tasks)

void SubmittedTask::note_exit(const std::string& element, std::int64_t status) {
  exited.insert(element);
  if (status == 0) succeeded.insert(element);
  exit_status = std::max(exit_status.value_or(0), status);
}

bool Submission::has_failures() const {
  return std::ranges::any_of(tasks, [](const SubmittedTask& task) { return task.ended && !task.completed(); });
}

bool Submission::complete() const {
  return std::ranges::all_of(tasks, [](const SubmittedTask& task) { return task.job != 0 || task.ended; });
}

std::size_t Submission::active() const {
  return static_cast<std::size_t>(std::ranges::count_if(tasks, &SubmittedTask::active));
}

SubmissionStore::SubmissionStore(const std::string& database)
    : folder_(std::filesystem::path(database).parent_path() / "submissions") {}

std::vector<std::string> SubmissionStore::ids() const {
  std::vector<std::string> found;
  for (const std::filesystem::path name : list_directory(folder_)) {
    if (name.extension() == ".json") found.push_back(name.stem());
  }
  return found;
}

Result<Submission> SubmissionStore::load(const std::string& id) const {
  const std::string path = path_of(id);
  auto submission = decode<Submission>(parse_json(ECOS_TRY(read_file(path, std::size_t{1} << 30U))));
  if (submission && submission->version > submission_version) {
    return fail("{}: a newer ecos-broker wrote this; use that", printable(path));
  }
  bool sound = submission && submission->id == id;
  for (std::size_t i = 0; sound && i < submission->tasks.size(); ++i) {
    const SubmittedTask& task = submission->tasks[i];
    sound = submission->sites.contains(task.site) &&
            std::ranges::all_of(task.parents, [&](std::size_t parent) { return parent < i; });
  }
  if (!sound) return fail("{}: the file is damaged; look for its jobs with squeue, then remove it", printable(path));
  // Version 1 only lacks fields, and their defaults are right for it.
  submission->version = submission_version;
  return submission;
}

std::vector<Submission> SubmissionStore::load_all() const {
  std::vector<Submission> all;
  for (const std::string& id : ids()) {
    Result<Submission> submission = load(id);
    if (!submission) warn_of_submission(submission.error().message);
    if (submission) all.push_back(std::move(*submission));
  }
  std::ranges::stable_sort(all, {}, &Submission::submitted);
  return all;
}

Result<Submission> SubmissionStore::find(const std::string& wanted) const {
  if (wanted.find('/') == std::string::npos && has(wanted)) return load(wanted);
  std::vector<Submission> all = load_all();
  const auto latest = std::ranges::find(all.rbegin(), all.rend(), wanted, &Submission::name);
  if (latest != all.rend()) return std::move(*latest);
  return bad_input("there is no submission {}; ecos-broker status lists them, with the same --db", quote(wanted));
}

Result<> SubmissionStore::save(const Submission& submission) const {
  return replace_file(path_of(submission.id), to_text(submission) + '\n', Survive::power_loss, 0600);
}

Result<Fd> SubmissionStore::lock(const std::string& id) const {
  ECOS_TRY(make_directories(folder_));
  const std::string path = fmt::format("{}/{}.lock", folder_, id.substr(0, id.rfind('-')));
  Fd file = ECOS_TRY(open_file(path, O_RDWR | O_CREAT, 0600));
  if (::flock(file.get(), LOCK_EX) != 0) return fail("cannot lock {}: {}", printable(path), errno_text());
  return file;
}

void warn_of_submission(std::string_view message) { fmt::print(stderr, "ecos-broker: {}\n", message); }

}  // namespace ecos::broker
