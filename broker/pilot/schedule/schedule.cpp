#include "ecos/broker/pilot/schedule/schedule.hpp"

#include <algorithm>

namespace ecos::broker {

Result<TaskRange> Schedule::add(std::vector<PilotJob> jobs) {
  Words too_large;
  for (const PilotJob& job : jobs) {
    if (cores.could_hold(job.shape) || too_large.size() == 20) continue;
    const TaskShape& shape = job.shape;
    const std::string where = shape.nodes ? fmt::format(" on each of {} nodes", shape.nodes->least) : "";
    too_large.push_back(
        fmt::format("job {} needs {} cores{}, and the allocation has {} on {} nodes; ask for fewer, or allocate more",
                    quote(job.name), shape.cores.least, shape.threads && !shape.nodes ? " on one node" : where,
                    cores.total(), cores.nodes().size()));
  }
  if (!too_large.empty()) return bad_input("{}", join(too_large, "\n"));
  const TaskRange added = ECOS_TRY(graph.add(std::move(jobs)));
  sharing_ = false;
  std::vector<TaskIndex> unknown;
  std::vector<TaskIndex> ready;
  Seconds sum{};
  for (TaskIndex index = added.first; index < added.end; ++index) {
    const auto expected =
        memory_.expected ? memory_.expected(graph.job_of(index), graph.iteration_of(index)) : std::nullopt;
    sum += graph.tasks[index].expected = expected.value_or(Seconds());
    if (!expected) unknown.push_back(index);
    // A cancellation stands even if a parent runs again.
    if (memory_.outcome && memory_.outcome(graph.job_of(index), graph.iteration_of(index)) == TaskState::canceled) {
      graph.tasks[index].inherited = true;
      graph.end(index, TaskState::canceled);
    } else if (graph.tasks[index].unmet == 0) {
      ready.push_back(index);
    }
  }
  const auto known = static_cast<double>(added.end - added.first - unknown.size());
  for (const TaskIndex index : unknown) graph.tasks[index].expected = known > 0 ? sum / known : Seconds(1);
  make_ready(std::move(ready), true);
  return added;
}

/// A task keeps its earlier outcome only if its parents have kept theirs.
void Schedule::make_ready(std::vector<TaskIndex> tasks, bool may_inherit) {
  while (!tasks.empty()) {
    const TaskIndex index = tasks.back();
    tasks.pop_back();
    const auto outcome = may_inherit && !graph.tasks[index].new_input && memory_.outcome
                             ? memory_.outcome(graph.job_of(index), graph.iteration_of(index))
                             : std::nullopt;
    if (outcome) {
      graph.tasks[index].inherited = true;
      std::ranges::copy(graph.end(index, *outcome), std::back_inserter(tasks));
    } else {
      ready_[graph.job_of(index).shape].insert(priority_of(index));
    }
  }
}

void Schedule::drop_ready(TaskIndex index) {
  const auto alike = ready_.find(graph.job_of(index).shape);
  if (alike != ready_.end() && alike->second.erase(priority_of(index)) > 0 && alike->second.empty())
    ready_.erase(alike);
}

std::optional<TaskStart> Schedule::next() {
  if (cores.free() == 0) return std::nullopt;
  double flexible = 0;
  auto available = static_cast<double>(cores.free());
  double least = 0;
  std::vector<std::pair<Priority, const TaskShape*>> heads;
  for (const auto& [shape, tasks] : ready_) {
    const auto count = static_cast<double>(tasks.size());
    const double needed = count * static_cast<double>(shape.least_cores());
    (shape.is_fixed() ? available : least) += shape.is_fixed() ? -needed : needed;
    flexible += shape.is_fixed() ? 0 : count;
    heads.emplace_back(*tasks.begin(), &shape);
  }
  std::ranges::sort(heads);
  for (const auto& [priority, shape] : heads) {
    // No task takes the least cores of the others.
    const auto own_least = static_cast<double>(shape->least_cores());
    const double share = shape->is_fixed() ? 0 : std::min(available / flexible, available - least + own_least);
    Shares shares = cores.find(*shape, share);
    if (shares.empty()) continue;
    const TaskIndex index = priority.second;
    PilotTask& task = graph.tasks[index];
    task.state = TaskState::executing;
    task.cores = cores_in(shares);
    if (!shape->is_fixed()) task.phase = share <= own_least && !sharing_ ? 1 : 2;
    if (!shape->is_fixed() && share >= static_cast<double>(shape->most_cores())) task.phase = 3;
    sharing_ = sharing_ || task.phase == 2;
    cores.take(shares);
    drop_ready(index);
    started_.push_back(index);
    return TaskStart{index, std::move(shares)};
  }
  return std::nullopt;
}

void Schedule::end(TaskIndex index, TaskState state, const Shares& shares) {
  sharing_ = false;
  cores.give(shares);
  drop_ready(index);
  make_ready(graph.end(index, state), false);
}

void Schedule::leave_unfinished(const TaskStart& start) {
  cores.give(start.shares);
  graph.tasks[start.task].state = TaskState::queued;
}

std::int64_t Schedule::unended() const {
  std::int64_t count = 0;
  for (const GraphJob& job : graph.jobs) count += job.unended;
  return count;
}

Words Schedule::spare_nodes(std::int64_t reserved) const {
  std::int64_t nodes = 0;
  for (const PilotTask& task : graph.tasks) {
    if (task.state != TaskState::queued) continue;
    const TaskShape& shape = graph.jobs[task.job].shape;
    reserved += shape.most_cores();
    nodes = std::max(nodes, shape.nodes.value_or(CountRange()).most);
    if (reserved >= cores.total()) return {};
  }
  return cores.spare_nodes(reserved, nodes);
}

SimulatedRun simulate(Schedule& schedule, const std::function<Seconds(TaskIndex, std::int64_t cores)>& duration) {
  SimulatedRun run;
  std::multimap<Seconds, TaskStart> running;
  while (true) {
    while (std::optional<TaskStart> start = schedule.next()) {
      PilotTask& task = schedule.graph.tasks[start->task];
      task.start = run.makespan;
      task.elapsed = duration(start->task, task.cores);
      run.core_time += task.elapsed * static_cast<double>(task.cores);
      running.emplace(run.makespan + task.elapsed, std::move(*start));
    }
    if (running.empty()) return run;
    run.makespan = running.begin()->first;
    for (auto ended = running.begin(); ended != running.end() && ended->first == run.makespan;
         ended = running.erase(ended))
      schedule.end(ended->second.task, TaskState::succeed, ended->second.shares);
  }
}

}  // namespace ecos::broker
