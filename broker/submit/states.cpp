#include <algorithm>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/submit/follow.hpp"

namespace ecos::broker {
namespace {

/// A job is known by its script's path, which no other has, and which outlasts a lost id. The queue comes first, so
/// that a job that is not in it has left all its files.
constexpr std::string_view site_report_script =
    R"sh(unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS
squeue --all --array --noheader --states=all --user="$(id -u)" --format='%F %T %o' || exit
[ -d "$1/.ecos" ] || exit 0
cd "$1/.ecos" && find . -maxdepth 2 -type f \( -name job -o -name started -o -name 'exit.*' \) -exec grep -H . {} +
exit 0)sh";

/// What a site shows of one task.
struct TaskTraces {
  std::int64_t job = 0;
  std::vector<std::string> states;
  std::vector<std::string> exited;
  std::optional<std::int64_t> exit_status;
  double seconds = 0;
  bool started = false;
};

bool is_final_state(std::string_view state) {
  const auto all = words("COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL DEADLINE PREEMPTED");
  return std::ranges::find(all, state) != all.end();
}

std::int64_t leading_job_id(std::string_view text) {
  return to_integer(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

/// "./3/exit.0:1 25" is the status and the seconds of task 3's element 0.
void read_trace_file(std::string_view line, std::vector<TaskTraces>& traces) {
  const std::size_t colon = line.find(':');
  const auto path = split(line.substr(0, colon), '/');
  const auto index = static_cast<std::size_t>(path.size() == 3 ? to_integer(path[1]).value_or(-1) : -1);
  if (colon == std::string_view::npos || index >= traces.size()) return;
  TaskTraces& task = traces[index];
  const auto values = words(line.substr(colon + 1));
  if (path[2].starts_with("exit.")) {
    const auto status = values.size() == 2 ? to_integer(values[0]) : std::nullopt;
    if (!status || !to_integer(path[2].substr(5))) return;
    task.exited.emplace_back(path[2].substr(5));
    task.exit_status = std::max(task.exit_status, status);
    task.seconds += to_number(values[1]).value_or(0);
  } else if (!values.empty()) {
    task.started = task.started || path[2] == "started";
    if (const std::int64_t job = leading_job_id(values[0]); job > 0) task.job = job;
  }
}

std::string state_from_traces(const Submission& submission, const SubmittedTask& task, const TaskTraces& traces) {
  const auto& states = traces.states;
  if (std::ranges::find(states, "RUNNING") != states.end()) return "RUNNING";
  if (const auto open = std::ranges::find_if_not(states, is_final_state); open != states.end()) return *open;
  const auto bad = std::ranges::find_if(states, [](const std::string& state) { return state != "COMPLETED"; });
  if (bad != states.end()) return *bad;
  if (traces.exit_status > 0) return submission.cancelled ? "CANCELLED" : "FAILED";
  if (std::max(std::ssize(states), std::ssize(traces.exited)) >= task.elements) return "COMPLETED";
  const auto failed = [&](std::size_t parent) { return submission.tasks[parent].state != "COMPLETED"; };
  return submission.cancelled || std::ranges::any_of(task.parents, failed) ? "CANCELLED" : "LOST";
}

}  // namespace

void apply_site_report(Submission& submission, const std::string& site, std::string_view report) {
  std::vector<TaskTraces> traces(submission.tasks.size());
  std::map<std::string, std::size_t, std::less<>> by_script;
  for (std::size_t i = 0; i < traces.size(); ++i) by_script[submission.tasks[i].control + "/script"] = i;
  for (const std::string_view line : split(report, '\n')) {
    const auto fields = words(line);
    if (line.starts_with("./")) read_trace_file(line, traces);
    if (line.starts_with("./") || fields.size() < 3) continue;
    const auto found = by_script.find(trim(line.substr(static_cast<std::size_t>(fields[2].data() - line.data()))));
    if (found == by_script.end()) continue;
    TaskTraces& task = traces[found->second];
    // A heterogeneous job goes by its first component's id.
    task.job = task.job == 0 ? leading_job_id(fields[0]) : std::min(task.job, leading_job_id(fields[0]));
    task.states.emplace_back(fields[1]);
  }
  for (std::size_t i = 0; i < traces.size(); ++i) {
    SubmittedTask& task = submission.tasks[i];
    if (task.site != site || task.ended) continue;
    if (task.job == 0) task.job = traces[i].job;
    if (task.job == 0) continue;
    task.state = state_from_traces(submission, task, traces[i]);
    task.started = traces[i].started || task.state == "COMPLETED";
    task.exited = traces[i].exited;
    if (!is_final_state(task.state) && task.state != "LOST") continue;
    task.ended = date_now();
    task.exit_status = traces[i].exit_status;
    if (!task.exited.empty())
      task.measured.time_s = Seconds(traces[i].seconds / static_cast<double>(task.exited.size()));
  }
}

Result<> refresh_states(Submission& submission) {
  std::vector<std::string> errors;
  for (const auto& [name, site] : submission.sites) {
    const auto open = [&](const SubmittedTask& task) { return task.site == name && !task.ended; };
    if (!submission.attempted || std::ranges::none_of(submission.tasks, open)) continue;
    const auto report = site.output_of(site_report_script, {site.root}, {}, Seconds(30));
    if (report) apply_site_report(submission, name, *report);
    if (!report) errors.push_back(fmt::format("cannot ask {} for its jobs: {}", quote(name), report.error().message));
  }
  if (!errors.empty()) return fail("{}", join(errors, "\n"));
  return {};
}

Result<> cancel_submission(Submission& submission) {
  Result<> outcome = refresh_states(submission);
  for (const auto& [name, site] : submission.sites) {
    std::vector<std::string> jobs;
    for (const SubmittedTask& task : submission.tasks) {
      if (task.site == name && task.active()) jobs.push_back(std::to_string(task.job));
    }
    // Children go first, so that none starts meanwhile.
    std::ranges::reverse(jobs);
    if (jobs.empty()) continue;
    const auto done = site.output_of(R"sh(exec scancel --quiet --user="$(id -u)" "$@")sh", jobs, {}, Seconds(30));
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
