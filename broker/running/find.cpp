#include "ecos/broker/running/find.hpp"

#include <algorithm>

#include "ecos/broker/submit/follow.hpp"

namespace ecos::broker {
namespace {

/// A job of which only the site and Slurm's id are known yet.
struct NamedJob {
  FoundJob job;
  std::string id;
  /// What the user writes before an element's "_3".
  std::string written;
};

Result<NamedJob> by_slurm_id(std::string_view name, std::span<const SiteState> sites) {
  const std::size_t colon = name.rfind(':');
  std::vector<const SiteState*> named;
  Words names;
  for (const SiteState& site : sites) {
    if (!site.slurm) continue;
    names.push_back(printable(site.site.name));
    if (colon == std::string_view::npos || site.site.name == name.substr(0, colon)) named.push_back(&site);
  }
  if (named.size() != 1)
    return bad_input("{} does not tell its site; write SITE:ID, with {} from --sites", quote(name),
                     alternatives(names));
  return NamedJob{{named[0]->site.name, named[0]->shell()}, std::string(name.substr(colon + 1)), std::string(name)};
}

Result<NamedJob> by_submission(Submission submission, std::string task_name) {
  ECOS_TRY(refresh_states(submission));
  const auto named = [&](std::string_view id) { return std::ranges::find(submission.tasks, id, &SubmittedTask::id); };
  const std::string outer = task_name.substr(0, task_name.find('/'));
  std::string element;
  auto task = named(outer);
  if (const std::size_t mark = outer.rfind('_');
      task == submission.tasks.end() && mark != std::string::npos && to_integer(outer.substr(mark + 1))) {
    task = named(outer.substr(0, mark));
    element = task == submission.tasks.end() ? "" : outer.substr(mark);
  }
  Words running;
  for (const SubmittedTask& each : submission.tasks) {
    if (each.state == "RUNNING") running.push_back(each.id);
  }
  if (task != submission.tasks.end()) {
    task_name.erase(0, outer.size() + 1);
  } else if (submission.tasks.size() == 1) {
    task = submission.tasks.begin();
  } else if (task_name.empty() && running.size() == 1) {
    task = named(running.front());
  } else {
    running.resize(std::min<std::size_t>(running.size(), 10));
    return bad_input("{}{}; {}", submission.id,
                     task_name.empty() ? " has several tasks" : " has no task " + quote(outer),
                     running.empty() ? "none of them runs now" : "add /TASK, with " + printable(alternatives(running)));
  }
  if (!task->active()) return fail("task {} of {} does not run: it is {}", quote(task->id), submission.id, task->state);
  return NamedJob{{task->site, submission.sites.at(task->site).shell(), {}, task_name},
                  std::to_string(task->job) + element,
                  submission.id + '/' + task->id};
}

}  // namespace

Result<FoundJob> find_running_job(const std::string& name, std::span<const SiteState> sites,
                                  const std::string& database) {
  const std::size_t slash = std::min(name.find('/'), name.size());
  const std::string job = name.substr(0, slash);
  const std::string task = name.substr(std::min(slash + 1, name.size()));
  const bool is_id = parse_job_id(job.substr(job.rfind(':') + 1)).has_value();
  NamedJob named =
      ECOS_TRY(is_id ? by_slurm_id(job, sites) : by_submission(ECOS_TRY(SubmissionStore(database).find(job)), task));
  FoundJob& found = named.job;
  if (is_id) found.inner_task = task;
  const std::string place = fmt::format("job {} at {}", printable(named.id), printable(found.site));
  auto shown = slurm::show_job(found.shell, named.id);
  if (!shown && slurm::is_forgotten(shown.error()))
    return bad_input("{}: Slurm does not know it, so it has ended or the id is wrong; squeue lists your jobs", place);
  std::vector<slurm::JobDetails> parts = ECOS_TRY(at(place, std::move(shown)));
  const std::string state = parts.front().state;
  std::erase_if(parts, [](const slurm::JobDetails& part) { return !part.is_running(); });
  if (parts.empty()) return fail("{} does not run: it is {}", place, printable(state));
  if (parts.size() > 1 && parts.front().is_element)
    return bad_input("{} is an array with {} running elements; name one, as {}{}", place, parts.size(),
                     printable(named.written), parts.front().job.id.substr(parts.front().job.id.find('_')));
  found.details = std::move(parts.front());
  return std::move(found);
}

}  // namespace ecos::broker
