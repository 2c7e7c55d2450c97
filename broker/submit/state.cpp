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
                 script, stage_in, stage_out, predicted_time_s, predicted_energy_j, platform_w, job, state, ended,
                 exit_status, started, exited, measured, recorded, problems)
ECOS_JSON_FIELDS(inline, SubmissionSite, slurm, timeout_s, records, root)
ECOS_JSON_FIELDS(inline, Submission, version, id, name, submitted, attempted, cancelled, sites, tasks)

Result<SiteReply> SubmissionSite::shell(std::string_view script, std::vector<std::string> arguments,
                                        std::string_view input, Seconds longer) const {
  arguments.insert(arguments.begin(), {"sh", "-c", std::string(script), "sh"});
  return run_at_site({.slurm = slurm}, arguments, input, timeout_s + longer);
}

Result<std::string> SubmissionSite::output_of(std::string_view script, std::vector<std::string> arguments,
                                              std::string_view input, Seconds longer) const {
  SiteReply reply = ECOS_TRY(shell(script, std::move(arguments), input, longer));
  if (reply.status != 0) return fail("{}", reply.complaint());
  return std::move(reply.out);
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
  const auto submission = decode<Submission>(parse_json(ECOS_TRY(read_file(path, std::size_t{1} << 30U))));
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
  return *submission;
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

std::string plain_file_name(std::string_view text) {
  std::string name(text.substr(0, 64));
  const auto odd = [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-' && c != '.'); };
  std::ranges::replace_if(name, odd, '_');
  if (name.empty() || name.front() == '.' || name.front() == '-') name.insert(0, "_");
  return name;
}

void warn_of_submission(std::string_view message) { fmt::print(stderr, "ecos-broker: {}\n", message); }

}  // namespace ecos::broker
