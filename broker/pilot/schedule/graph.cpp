#include "ecos/broker/pilot/schedule/graph.hpp"

#include <algorithm>

#include "ecos/broker/order/critical_path.hpp"
#include "ecos/broker/shell/variables.hpp"

namespace ecos::broker {

Result<TaskRange> TaskGraph::find(std::string_view name) const {
  const std::size_t colon = name.find(':');
  const auto found = by_name_.find(name.substr(0, colon));
  if (found == by_name_.end()) return bad_input("there is no job {}; correct the name", quote(name.substr(0, colon)));
  const GraphJob& job = jobs[found->second];
  if (colon == std::string_view::npos)
    return TaskRange{job.first_task, static_cast<TaskIndex>(job.first_task + job.count)};
  const std::string_view wanted = name.substr(colon + 1);
  const std::int64_t offset = to_integer(wanted) >= 0 ? *to_integer(wanted) - job.first
                                                      : std::ranges::find(job.values, wanted) - job.values.begin();
  if (!job.iterates || offset < 0 || offset >= job.count || (!to_integer(wanted) && job.values.empty()))
    return bad_input("job {} has no iteration {}; correct the name", quote(job.name), quote(wanted));
  return TaskRange{static_cast<TaskIndex>(job.first_task + offset),
                   static_cast<TaskIndex>(job.first_task + offset + 1)};
}

bool TaskGraph::has_ended(TaskRange range) const {
  return range.end - range.first == 1 ? tasks[range.first].has_ended() : job_of(range.first).unended == 0;
}

Result<std::vector<TaskGraph::Edge>> TaskGraph::edges_from(TaskIndex first) const {
  constexpr std::size_t most_edges = 5'000'000;
  std::vector<Edge> edges;
  for (TaskIndex index = first; index < tasks.size(); ++index) {
    const GraphJob& job = job_of(index);
    if (job.after.empty()) continue;
    const Variables variables{{"it", std::to_string(iteration_of(index))},
                              {"itval", job.value_at(iteration_of(index))}};
    for (const std::string& parent : job.after)
      edges.push_back(
          {ECOS_TRY(at(fmt::format("job {}: dependencies", quote(job.name)), find(fill_variables(parent, variables)))),
           index});
    if (edges.size() > most_edges)
      return bad_input("more than {} dependencies; let tasks wait for whole jobs", most_edges);
  }
  return edges;
}

/// A whole job is a node of its own after its tasks, so that the edges do not multiply.
Result<> TaskGraph::refuse_cycle(std::span<const Edge> edges, TaskIndex first) const {
  if (std::ranges::all_of(edges, [&](const Edge& edge) { return edge.parents.end <= edge.child; })) return {};
  const std::size_t count = tasks.size() - first;
  const std::uint32_t first_job = tasks[first].job;
  std::vector<std::vector<std::size_t>> parents(count + jobs.size() - first_job);
  for (std::size_t i = 0; i < count; ++i) parents[count + tasks[first + i].job - first_job].push_back(i);
  for (const Edge& edge : edges) {
    if (edge.parents.first < first) continue;
    const bool one = edge.parents.end - edge.parents.first == 1;
    parents[edge.child - first].push_back(one ? edge.parents.first - first
                                              : count + tasks[edge.parents.first].job - first_job);
  }
  const std::vector<std::size_t> cycle = find_cycle(parents);
  Words names;
  for (const std::size_t node : cycle) {
    if (node < count && names.size() < 10) names.push_back(quote(name_of(static_cast<TaskIndex>(first + node))));
  }
  if (cycle.empty()) return {};
  return bad_input("these tasks wait for each other in a cycle: {}; remove one of the dependencies",
                   join(names, " -> "));
}

Result<TaskRange> TaskGraph::add(std::vector<PilotJob> added) {
  const std::size_t jobs_before = jobs.size();
  const auto first = static_cast<TaskIndex>(tasks.size());
  const auto append = [&]() -> Result<std::vector<Edge>> {
    for (PilotJob& job : added) {
      if (by_name_.contains(job.name))
        return bad_input("there already is a job {}; give each its own name", quote(job.name));
      if (std::ssize(tasks) + job.count > most_pilot_tasks)
        return bad_input("more than {} tasks; split the work among pilots", most_pilot_tasks);
      const auto number = by_name_[job.name] = static_cast<std::uint32_t>(jobs.size());
      const std::int64_t count = job.count;
      jobs.push_back({std::move(job), static_cast<TaskIndex>(tasks.size()), count});
      tasks.resize(tasks.size() + static_cast<std::size_t>(count), {number});
    }
    std::vector<Edge> edges = ECOS_TRY(edges_from(first));
    ECOS_TRY(refuse_cycle(edges, first));
    return edges;
  };
  const Result<std::vector<Edge>> edges = append();
  if (!edges) {
    for (std::size_t i = jobs_before; i < jobs.size(); ++i) by_name_.erase(jobs[i].name);
    jobs.resize(jobs_before);
    tasks.resize(first);
    return tl::unexpected(edges.error());
  }
  std::vector<TaskIndex> doomed;
  for (const Edge& edge : *edges) {
    GraphJob& job = jobs[tasks[edge.parents.first].job];
    PilotTask& parent = tasks[edge.parents.first];
    const bool one = edge.parents.end - edge.parents.first == 1;
    if (one ? parent.has_ended() && !parent.inherited : job.has_run) tasks[edge.child].new_input = true;
    if (one ? parent.state == TaskState::succeed : job.succeeded == job.count) continue;
    if (one ? parent.has_ended() : job.succeeded + job.unended < job.count) doomed.push_back(edge.child);
    ++tasks[edge.child].unmet;
    (one ? parent.children : job.children).push_back(edge.child);
  }
  for (const TaskIndex index : doomed) end(index, TaskState::omitted);
  return TaskRange{first, static_cast<TaskIndex>(tasks.size())};
}

std::vector<TaskIndex> TaskGraph::end(TaskIndex index, TaskState state) {
  std::vector<TaskIndex> ready;
  for (std::vector<TaskIndex> open{index}; !open.empty(); state = TaskState::omitted) {
    PilotTask& task = tasks[open.back()];
    open.pop_back();
    if (task.has_ended()) continue;
    GraphJob& job = jobs[task.job];
    task.state = state;
    --job.unended;
    job.has_run = job.has_run || !task.inherited;
    const bool success = state == TaskState::succeed;
    job.succeeded += success ? 1 : 0;
    std::vector<TaskIndex> children = std::exchange(task.children, {});
    if (!success || job.succeeded == job.count)
      std::ranges::move(std::exchange(job.children, {}), std::back_inserter(children));
    for (const TaskIndex child : children) {
      if (!success) open.push_back(child);
      if (success && --tasks[child].unmet == 0 && !tasks[child].has_ended()) ready.push_back(child);
    }
  }
  return ready;
}

}  // namespace ecos::broker
