#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/broker/submit/follow.hpp"
#include "ecos/broker/submit/output.hpp"
#include "ecos/broker/submit/submit.hpp"
#include "ecos/output/table.hpp"

namespace ecos::broker {
namespace {

std::string describe_measurement(const SubmittedTask& task) {
  const Measured& measured = task.measured;
  if (!measured.energy_j || measured.energy_j == measured.node_energy_j) return measured.scope;
  return fmt::format("{} {}, + {} platform", show(measured.energy_j), measured.scope,
                     show(*measured.node_energy_j - *measured.energy_j));
}

}  // namespace

Json submission_json(const Submission& submission, bool with_scripts) {
  Json tasks = Json::array();
  for (const SubmittedTask& task : submission.tasks) {
    Json& row = tasks.emplace_back();
    row["id"] = task.id;
    row["depends"] = Json::array();
    for (const std::size_t parent : task.parents) row["depends"].push_back(submission.tasks[parent].id);
    row["site"] = task.site;
    row["placement"] = task.placement;
    row["walltime_s"] = task.walltime_s;
    row["folder"] = task.folder;
    row["elements"] = task.elements;
    row["predicted"] = {{"time_s", task.predicted_time_s}, {"node_energy_j", task.predicted_energy_j}};
    if (with_scripts) {
      row["command"] = task.command;
      row["script"] = task.script;
      continue;
    }
    row["job"] = task.job == 0 ? Json() : Json(task.job);
    row["state"] = task.state;
    row["exit_status"] = task.exit_status;
    row["elements_ended"] = task.exited.size();
    row["measured"] = task.measured;
    row["problems"] = task.problems;
  }
  return {{"id", submission.id},
          {"name", submission.name},
          {"submitted", format_date(submission.submitted)},
          {"tasks", tasks}};
}

std::string submission_table(const Submission& submission) {
  Table table(
      {"Task", "Where", ">Job", "State", ">Predicted time", ">Measured", ">Predicted energy", ">Measured", "Scope"});
  std::string notes;
  for (const SubmittedTask& task : submission.tasks) {
    std::string state = task.state;
    if (task.exit_status > 0) state += fmt::format(" (exit {})", *task.exit_status);
    if (task.elements > 1) state += fmt::format(", {} of {} ended", task.exited.size(), task.elements);
    table.add({task.id, task.placement, task.job == 0 ? "-" : std::to_string(task.job), state,
               show(task.predicted_time_s), show(task.measured.time_s), show(task.predicted_energy_j),
               show(task.measured.node_energy_j), describe_measurement(task)});
    for (const std::string& problem : task.problems) notes += printable(task.id + ": " + problem) + '\n';
  }
  if (submission.tasks.size() == 1) {
    notes += printable(fmt::format("Folder at {}: {}", submission.tasks[0].site, submission.tasks[0].folder)) + '\n';
  } else {
    for (const auto& [name, site] : submission.sites)
      notes += printable(fmt::format("Folders at {}: {}", name, site.root)) + '\n';
  }
  if (std::ranges::any_of(submission.tasks,
                          [](const SubmittedTask& task) { return task.as_written && task.state == "LOST"; }))
    notes +=
        "Slurm has forgotten how the job ended, and neither its accounting nor ECOS's records tell. See its output.\n";
  if (submission.tasks.size() > 1 && submission.has_failures() && !submission.cancelled)
    notes += "submit --resume runs the tasks that have failed again, and those that depend on them.\n";
  if (!submission.complete()) notes += "Not all tasks are queued. Run the same submit again for the rest.\n";
  return fmt::format("Submission {}, {}\n{}{}", submission.id, format_date(submission.submitted), table.to_string(),
                     notes);
}

Result<int> run_status(const FollowOptions& options) {
  Json all = Json::array();
  std::vector<std::string> trouble;
  bool completed = true;
  const SubmissionStore store(options.database);
  RecordFetcher records(options.database);
  Words ids;
  for (const Submission& each : options.id.empty() ? store.load_all() : std::vector{ECOS_TRY(store.find(options.id))}) {
    ids.push_back(each.id);
    records.expect(each);
  }
  for (const std::string& id : ids) {
    const Submission submission = ECOS_TRY(follow_submission(store, id, options.wait, records, trouble));
    completed = completed && std::ranges::all_of(submission.tasks, [](const SubmittedTask& task) {
                  return task.completed() && task.problems.empty();
                });
    if (options.json) all.push_back(submission_json(submission, false));
    if (!options.json) fmt::print("{}{}", id == ids.front() ? "" : "\n", submission_table(submission));
  }
  if (options.json) print_json(options.id.empty() ? Json{{"submissions", all}} : all.front());
  if (!options.json && ids.empty()) fmt::print("Nothing has been submitted.\n");
  if (!trouble.empty()) return fail("{}\nrun status again to catch up", join(trouble, "\n"));
  return options.wait && !completed ? 1 : 0;
}

Result<int> run_cancel(const FollowOptions& options) {
  if (options.id.empty()) return bad_input("name the submission to cancel; ecos-broker status lists them");
  const SubmissionStore store(options.database);
  const std::string id = ECOS_TRY(store.find(options.id)).id;
  const Fd lock = ECOS_TRY(store.lock(id));
  Submission submission = ECOS_TRY(store.load(id));
  const Result<> outcome = cancel_submission(submission);
  ECOS_TRY(store.save(submission));
  if (options.json) print_json(submission_json(submission, false));
  if (!options.json) fmt::print("{}", submission_table(submission));
  ECOS_TRY(outcome);
  return 0;
}

}  // namespace ecos::broker
