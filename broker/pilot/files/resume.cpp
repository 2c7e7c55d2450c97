#include "ecos/broker/pilot/files/resume.hpp"

#include <algorithm>

#include "ecos/base/hash.hpp"

namespace ecos::broker {
namespace {

std::string_view job_name_in(std::string_view task) { return task.substr(0, task.find(':')); }

/// Once an adder has changed, or a job that it waits for, what it had added before no longer counts as done.
void bind_to_adder(std::span<PilotJob> jobs, const TaskGraph& graph, std::string_view adder) {
  std::set<std::string_view> seen;
  std::uint64_t ancestry = 0;
  for (std::vector open{job_name_in(adder)}; !open.empty();) {
    const std::string_view name = open.back();
    open.pop_back();
    const Result<TaskRange> found = graph.find(name);
    if (!found || !seen.insert(name).second) continue;
    const GraphJob& job = graph.job_of(found->first);
    ancestry += job.digest;
    std::ranges::transform(job.after, std::back_inserter(open), job_name_in);
  }
  for (PilotJob& job : jobs) job.digest = stable_hash(std::to_string(ancestry), job.digest);
}

/// It must wait if one of its parents is still to be added again.
bool can_be_taken_up(const PilotJournal::Addition& addition, const TaskGraph& graph) {
  const Result<TaskRange> adder = graph.find(addition.adder);
  if (!addition.adder.empty() && (!adder || !graph.tasks[adder->first].inherited)) return false;
  Words remarks;
  const auto jobs = parse_requests(addition.requests, "", remarks).value_or(std::vector<PilotJob>());
  std::set<std::string_view> own;
  for (const PilotJob& job : jobs) own.insert(job.name);
  const auto is_there = [&](std::string_view parent) {
    const std::string_view name = job_name_in(parent);
    return own.contains(name) || graph.find(name) || name.find('$') != std::string_view::npos;
  };
  return std::ranges::all_of(jobs, [&](const PilotJob& job) { return std::ranges::all_of(job.after, is_there); });
}

}  // namespace

Result<> add_with_earlier_work(Schedule& schedule, std::vector<PilotJob> jobs, PilotJournal& journal,
                               const std::string& adder) {
  const TaskGraph& graph = schedule.graph;
  bind_to_adder(jobs, graph, adder);
  for (PilotJob& job : jobs) job.added_anew = !adder.empty();
  const TaskIndex first = ECOS_TRY(schedule.add(std::move(jobs))).first;
  const auto is_due = [&](const PilotJournal::Addition& addition) { return can_be_taken_up(addition, graph); };
  while (const auto addition = journal.take_addition(is_due)) {
    Words remarks;
    std::vector<PilotJob> earlier = ECOS_TRY(parse_requests(addition->requests, "the journal", remarks));
    bind_to_adder(earlier, graph, addition->adder);
    ECOS_TRY(at("what an earlier run added cannot be taken up; --again forgets it", schedule.add(std::move(earlier))));
  }
  for (TaskIndex index = first; index < graph.tasks.size(); ++index) {
    if (!graph.tasks[index].inherited) ECOS_TRY(journal.withdraw_outcome(graph, index));
  }
  return {};
}

}  // namespace ecos::broker
