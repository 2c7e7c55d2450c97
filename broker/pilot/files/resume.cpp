#include "ecos/broker/pilot/files/resume.hpp"

namespace ecos::broker {

Result<> add_with_earlier_work(Schedule& schedule, std::vector<PilotJob> jobs, PilotJournal& journal) {
  const TaskGraph& graph = schedule.graph;
  const auto first = ECOS_TRY(schedule.add(std::move(jobs))).first;
  // What was added from outside has no adder.
  const auto is_finished = [&](const std::string& adder) {
    const Result<TaskRange> found = graph.find(adder);
    return adder.empty() || (found && graph.tasks[found->first].inherited);
  };
  while (const std::optional<std::string> requests = journal.take_addition(is_finished)) {
    Words remarks;
    ECOS_TRY(at("what an earlier run added cannot be taken up; --again forgets it",
                schedule.add(ECOS_TRY(parse_requests(*requests, "the journal", remarks)))));
  }
  for (TaskIndex index = first; index < graph.tasks.size(); ++index) {
    if (!graph.tasks[index].inherited) ECOS_TRY(journal.withdraw_outcome(graph, index));
  }
  return {};
}

}  // namespace ecos::broker
