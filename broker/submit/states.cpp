#include <algorithm>
#include <csignal>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/submit/follow.hpp"

namespace ecos::broker {
namespace {

constexpr std::string_view traces_script =
    R"sh(cd "$1/.ecos" 2>/dev/null && find . -maxdepth 2 -type f \( -name job -o -name started -o -name 'exit.*' \) -exec grep -H . {} +)sh";

/// What a site shows of one task.
struct TaskTraces {
  std::int64_t job = 0;
  Words states;
  /// The exit status and the seconds, by element.
  std::map<std::string, std::pair<std::int64_t, double>> exits;
  bool started = false;
};

/// "./3/exit.0:1 25" is the status and the seconds of element 0 of the task whose control folder is 3.
void read_trace_file(std::string_view line, std::map<std::string, TaskTraces, std::less<>>& traces) {
  const std::size_t colon = line.find(':');
  const auto path = split(line.substr(0, colon), '/');
  const auto values = words(line.substr(colon + 1), " ;");
  if (colon == std::string_view::npos || path.size() != 3 || values.empty() || !to_integer(values[0])) return;
  TaskTraces& task = traces[std::string(path[1])];
  if (!path[2].starts_with("exit.")) {
    task.started = task.started || path[2] == "started";
    task.job = *to_integer(values[0]);
  } else if (values.size() == 2 && to_integer(path[2].substr(5))) {
    task.exits[std::string(path[2].substr(5))] = {*to_integer(values[0]), to_number(values[1]).value_or(0)};
  }
}

/// The user's own file may run in other folders too.
bool is_job_of(const SubmittedTask& task, const slurm::JobState& job) {
  return job.runs(task.script_path(), task.in_place ? task.folder : "") && job.submitted >= task.prepared;
}

/// A job whose id was lost is known by its script's path.
std::int64_t find_lost_job(const SubmittedTask& task, const slurm::JobStates& report) {
  const auto found =
      std::ranges::find_if(report.jobs, [&](const slurm::JobState& job) { return is_job_of(task, job); });
  return found == report.jobs.end() ? 0 : found->job;
}

/// For a task that had failed, and that the user has requeued since.
void reopen_if_requeued(SubmittedTask& task, const slurm::JobState& job) {
  const bool news =
      !slurm::is_final_state(job.state) || (job.state == "COMPLETED" && !task.succeeded.contains(job.element));
  if (!task.ended || task.completed() || !news || !is_job_of(task, job)) return;
  task.ended.reset();
  task.exit_status.reset();
  std::erase_if(task.exited, [&](const std::string& element) { return !task.succeeded.contains(element); });
  task.recorded = false;
  for (Transfer& transfer : task.stage_out) transfer.done = false;
  task.problems.clear();
}

void add_job_state(const SubmittedTask& task, const slurm::JobState& job, TaskTraces& traces) {
  traces.states.push_back(job.state);
  if (!task.as_written) return;
  traces.started = traces.started || job.elapsed > Seconds(0) || job.exit_status;
  // A job that Slurm has ended may have exited with 0 all the same.
  const std::int64_t least = job.state == "COMPLETED" ? 0 : 128 + SIGTERM;
  if (job.exit_status)
    traces.exits.try_emplace(job.element, *job.exit_status > 0 ? *job.exit_status : least, job.elapsed.count());
}

std::string state_from_traces(const Submission& submission, const SubmittedTask& task, const Words& states) {
  if (std::ranges::find(states, "RUNNING") != states.end()) return "RUNNING";
  if (const auto open = std::ranges::find_if_not(states, slurm::is_final_state); open != states.end()) return *open;
  const auto bad = std::ranges::find_if(states, [](const std::string& state) { return state != "COMPLETED"; });
  if (bad != states.end()) return *bad;
  if (task.exit_status > 0) return submission.cancelled ? "CANCELLED" : "FAILED";
  if (std::max(std::ssize(states), std::ssize(task.exited)) >= task.elements) return "COMPLETED";
  const auto failed = [&](std::size_t parent) { return !submission.tasks[parent].completed(); };
  return submission.cancelled || std::ranges::any_of(task.parents, failed) ? "CANCELLED" : "LOST";
}

void apply_traces(const Submission& submission, SubmittedTask& task, const TaskTraces& traces) {
  // A requeued job overwrites its traces, while Slurm forgets the first elements of an array before the last have run.
  if (!task.as_written) {
    task.exit_status.reset();
    task.exited.clear();
  }
  double seconds = 0;
  for (const auto& [element, exit] : traces.exits) {
    task.note_exit(element, exit.first);
    seconds += exit.second;
  }
  task.state = state_from_traces(submission, task, traces.states);
  const bool lost = task.state == "LOST";
  task.started = task.started || traces.started || task.completed() || (lost && task.as_written);
  if (!slurm::is_final_state(task.state) && !lost) return;
  task.ended = date_now();
  if (!traces.exits.empty()) task.measured.time_s = Seconds(seconds / static_cast<double>(traces.exits.size()));
}

}  // namespace

void apply_site_report(Submission& submission, const std::string& site, const slurm::JobStates& report) {
  std::map<std::string, TaskTraces, std::less<>> by_control;
  for (const std::string_view line : words(report.rest, "\n")) read_trace_file(line, by_control);
  std::multimap<std::int64_t, const slurm::JobState*> by_id;
  for (const slurm::JobState& job : report.jobs) by_id.emplace(job.job, &job);
  for (SubmittedTask& task : submission.tasks) {
    if (task.site != site) continue;
    for (auto [each, end] = by_id.equal_range(task.job); each != end; ++each) reopen_if_requeued(task, *each->second);
    if (task.ended) continue;
    TaskTraces& traces = by_control[task.control.substr(task.control.rfind('/') + 1)];
    if (task.job == 0) task.job = traces.job > 0 ? traces.job : find_lost_job(task, report);
    if (task.job == 0) continue;
    for (auto [each, end] = by_id.equal_range(task.job); each != end; ++each)
      add_job_state(task, *each->second, traces);
    apply_traces(submission, task, traces);
  }
}

Result<> refresh_states(Submission& submission, bool failed_too) {
  std::vector<std::string> errors;
  for (const auto& [name, site] : submission.sites) {
    bool open = false;
    std::vector<std::int64_t> without_traces;
    for (const SubmittedTask& task : submission.tasks) {
      open = open || (task.site == name && (!task.ended || (failed_too && !task.completed())));
      if (task.site == name && task.as_written && task.active()) without_traces.push_back(task.job);
    }
    if (!submission.attempted || !open) continue;
    const auto report = slurm::ask_job_states(site.shell(), without_traces, traces_script, site.root);
    if (report) apply_site_report(submission, name, *report);
    if (!report) errors.push_back(fmt::format("cannot ask {} for its jobs: {}", quote(name), report.error().message));
  }
  if (!errors.empty()) return fail("{}", join(errors, "\n"));
  return {};
}

Result<> cancel_submission(Submission& submission) {
  Result<> outcome = refresh_states(submission, true);
  for (const auto& [name, site] : submission.sites) {
    std::vector<std::string> jobs;
    for (const SubmittedTask& task : submission.tasks) {
      if (task.site == name && task.active()) jobs.push_back(std::to_string(task.job));
    }
    // Children go first, so that none starts meanwhile.
    std::ranges::reverse(jobs);
    if (jobs.empty()) continue;
    const auto done = slurm::cancel_jobs(site.shell(), jobs);
    if (!done) outcome = fail("cannot cancel at {}: {}", quote(name), done.error().message);
  }
  if (!outcome) return outcome;
  submission.cancelled = submission.cancelled || submission.active() > 0 || !submission.complete();
  for (SubmittedTask& task : submission.tasks) {
    if (task.job != 0 || task.ended) continue;
    task.state = "CANCELLED";
    task.ended = date_now();
  }
  return refresh_states(submission);
}

}  // namespace ecos::broker
