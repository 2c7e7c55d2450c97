#include "ecos/broker/pilot/run/desk.hpp"

#include <algorithm>
#include <ranges>

#include "ecos/broker/pilot/files/resume.hpp"

namespace ecos::broker {
namespace {

TaskRange tasks_of(const GraphJob& job) { return {job.first_task, static_cast<TaskIndex>(job.first_task + job.count)}; }

}  // namespace

Result<PilotReply> Desk::add(const PilotRequest& request) {
  PilotReply reply;
  std::vector<PilotJob> jobs = ECOS_TRY(parse_requests(request.text, request.source, reply.remarks));
  const std::size_t first = schedule_.graph.jobs.size();
  const std::size_t count = jobs.size();
  ECOS_TRY(at(request.source, add_with_earlier_work(schedule_, std::move(jobs), journal_, request.from)));
  std::vector<TaskRange> mine;
  for (std::size_t job = first; job < first + count; ++job) mine.push_back(tasks_of(schedule_.graph.jobs[job]));
  ECOS_TRY(journal_.note_addition(request.text, request.from));
  runner_.count_steps_needed();
  reply.states = tell_states(mine).states;
  std::ranges::copy(mine, std::back_inserter(added_[request.from]));
  return reply;
}

Result<std::vector<TaskRange>> Desk::tasks_named(const PilotRequest& request) const {
  std::vector<TaskRange> ranges;
  for (const std::string& name : request.names) ranges.push_back(ECOS_TRY(schedule_.graph.find(name)));
  if (const auto own = added_.find(request.from); request.names.empty() && own != added_.end()) return own->second;
  return ranges;
}

PilotReply Desk::tell_states(std::span<const TaskRange> ranges) const {
  constexpr std::size_t most_named = 1000;
  PilotReply reply;
  for (const TaskRange range : ranges) {
    for (TaskIndex index = range.first; index < range.end; ++index) {
      const TaskState state = schedule_.graph.tasks[index].state;
      ++reply.states[std::string(task_state_names.of(state))];
      if (state > TaskState::succeed && reply.unsuccessful.size() < most_named)
        reply.unsuccessful.push_back(schedule_.graph.name_of(index));
    }
  }
  return reply;
}

bool Desk::take_requests() {
  const auto requests = mailbox_.take();
  for (const auto& each : requests) {
    const PilotRequest& request = each.second;
    const auto serve = [&]() -> Result<> {
      if (request.kind == "add") {
        mailbox_.reply(each.first, ECOS_TRY(add(request)));
      } else if (request.kind == "keep") {
        bounds_[request.from] = request.cores;
        mailbox_.reply(each.first, {});
      } else {
        const std::vector<TaskRange> ranges = ECOS_TRY(tasks_named(request));
        // The last go first, so that a task is cancelled, and not omitted, where both would hold.
        for (auto range = ranges.rbegin(); range != ranges.rend() && request.kind == "cancel"; ++range) {
          for (TaskIndex index = range->end; index-- > range->first;) runner_.cancel(index);
        }
        waits_.push_back({each.first, request.from, ranges});
      }
      return {};
    };
    if (const Result<> served = serve(); !served)
      mailbox_.reply(each.first, {.error = served.error().message, .bad_input = served.error().blame == Blame::input});
  }
  return !requests.empty();
}

void Desk::answer_waits() {
  const TaskGraph& graph = schedule_.graph;
  const std::size_t answered = std::erase_if(waits_, [&](const Wait& wait) {
    if (!std::ranges::all_of(wait.tasks | std::views::reverse, [&](TaskRange range) { return graph.has_ended(range); }))
      return false;
    mailbox_.reply(wait.letter, tell_states(wait.tasks));
    return true;
  });
  if (answered > 0 || waits_.empty()) return;
  const auto waits = [&](TaskIndex index) { return std::ranges::count(waits_, graph.name_of(index), &Wait::from) > 0; };
  if (!std::ranges::all_of(runner_.executing(), waits)) return;
  mailbox_.reply(waits_.back().letter,
                 {.error = runner_.why_stopped().empty() ? "those tasks cannot start while the waiting ones hold their "
                                                           "cores, or depend on them; give them fewer cores"
                                                         : "the pilot is stopping: " + runner_.why_stopped()});
  waits_.pop_back();
}

std::optional<std::int64_t> Desk::cores_reserved() const {
  const TaskGraph& graph = schedule_.graph;
  std::int64_t cores = 0;
  for (const TaskIndex index : runner_.executing()) {
    const std::string name = graph.name_of(index);
    if (bounds_.contains(name)) cores += bounds_.at(name);
    if (!bounds_.contains(name) && (graph.job_of(index).adds_tasks || added_.contains(name))) return std::nullopt;
  }
  const auto still_to_add = [&](const GraphJob& job) {
    return job.adds_tasks && job.unended > 0 &&
           std::any_of(graph.tasks.begin() + job.first_task, graph.tasks.begin() + tasks_of(job).end,
                       [](const PilotTask& task) { return task.state == TaskState::queued; });
  };
  return std::ranges::any_of(graph.jobs, still_to_add) ? std::nullopt : std::optional(cores);
}

}  // namespace ecos::broker
