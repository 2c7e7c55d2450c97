#include "ecos/broker/pilot/summary.hpp"

#include <algorithm>

#include "ecos/output/plot.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t most_summary_rows = 40;

/// By step. One that spans nodes is known only if each of them has told.
std::map<std::int64_t, std::optional<Energy>> step_energies(const PilotAccount& account) {
  std::map<std::int64_t, std::optional<Energy>> energies;
  if (account.shared_steps || account.views.size() < account.nodes) return energies;
  for (const JobView& view : account.views) {
    for (const StepRecord& step : view.record.steps) {
      const auto id = to_integer(step.step);
      if (!id) continue;
      std::optional<Energy>& sum = energies.try_emplace(*id, Energy()).first->second;
      sum = sum && step.energy_j ? std::optional(*sum + *step.energy_j) : std::nullopt;
    }
  }
  return energies;
}

Seconds capacity_between(const PilotAccount& account, Seconds from, Seconds to) {
  Seconds sum{};
  for (std::size_t i = 0; i < account.capacity.size(); ++i) {
    const Seconds end = i + 1 < account.capacity.size() ? std::min(account.capacity[i + 1].first, to) : to;
    sum += std::max(end - std::max(account.capacity[i].first, from), Seconds()) *
           static_cast<double>(account.capacity[i].second);
  }
  return sum;
}

struct TaskSum {
  std::array<std::int64_t, task_state_names.list.size()> states{};
  std::int64_t tasks = 0;
  std::int64_t inherited = 0;
  Seconds core_time{};
  std::optional<Energy> energy;
  bool energy_whole = true;

  void add(const PilotTask& task, std::optional<Energy> own) {
    ++tasks;
    ++states.at(static_cast<std::size_t>(task.state));
    inherited += task.inherited ? 1 : 0;
    core_time += task.elapsed * static_cast<double>(task.cores);
    if (own) energy = energy.value_or(Energy()) + *own;
    energy_whole = energy_whole && (own || !task.start);
  }
  Words row(const std::string& name) const {
    Words cells{name, std::to_string(tasks)};
    for (const TaskState state :
         {TaskState::succeed, TaskState::failed, TaskState::canceled, TaskState::omitted, TaskState::queued})
      cells.push_back(std::to_string(states.at(static_cast<std::size_t>(state))));
    cells.push_back(fmt::format("{:.4f}", core_time.count() / 3600));
    cells.push_back((energy && !energy_whole ? "at least " : "") + show(energy));
    return cells;
  }
};

/// A row to a line, since there may be a million.
void print_with_tasks(const Json& head, const Schedule& schedule,
                      const std::function<std::optional<Json>(TaskIndex)>& row_of) {
  std::string start = to_text(head);
  start.back() = head.empty() ? ' ' : ',';
  fmt::print("{}\"tasks\": [", start);
  const char* separator = "\n";
  const auto print = [&](TaskIndex index) {
    if (const auto row = row_of(index)) fmt::print("{}  {}", std::exchange(separator, ",\n"), to_text(*row));
  };
  std::ranges::for_each(schedule.started(), print);
  for (TaskIndex index = 0; index < schedule.graph.tasks.size(); ++index) {
    if (schedule.graph.tasks[index].cores == 0) print(index);
  }
  fmt::print("\n]}}\n");
}

Json phase_json(const PilotTask& task) { return task.phase > 0 ? Json(task.phase) : Json(); }

Json task_json(const TaskGraph& graph, TaskIndex index, std::optional<Energy> energy) {
  const PilotTask& task = graph.tasks[index];
  return {{"name", graph.name_of(index)},
          {"cores", task.cores > 0 ? Json(task.cores) : Json()},
          {"state", task_state_names.of(task.state)},
          {"earlier", task.inherited},
          {"phase", phase_json(task)},
          {"step", task.step},
          {"start_s", task.start},
          {"elapsed_s", task.start ? Json(task.elapsed) : Json()},
          {"exit_status", task.exit_status},
          {"energy_j", energy}};
}

std::string sums_table(const TaskGraph& graph, const std::vector<TaskSum>& rows, const TaskSum& all) {
  Table table({"JOB", ">TASKS", ">SUCCEED", ">FAILED", ">CANCELED", ">OMITTED", ">QUEUED", ">CORE-HOURS", ">ENERGY"});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool rest = i + 1 == rows.size() && graph.jobs.size() > rows.size();
    table.add(rows[i].row(rest ? fmt::format("({} more)", graph.jobs.size() - i) : graph.jobs[i].name));
  }
  table.add(all.row("(all)"));
  return table.to_string();
}

}  // namespace

void print_pilot_summary(const Schedule& schedule, const PilotAccount& account, bool json) {
  const TaskGraph& graph = schedule.graph;
  const auto energies = step_energies(account);
  const auto energy_of = [&](const PilotTask& task) {
    const auto found = task.step ? energies.find(*task.step) : energies.end();
    return found == energies.end() ? std::nullopt : found->second;
  };
  TaskSum all;
  std::vector<TaskSum> rows(std::min(graph.jobs.size(), most_summary_rows));
  for (const PilotTask& task : graph.tasks) {
    all.add(task, energy_of(task));
    rows[std::min<std::size_t>(task.job, rows.size() - 1)].add(task, energy_of(task));
  }
  RecordSum job;
  for (const JobView& view : account.views) job.add(view.record);
  const bool whole = account.views.size() == account.nodes && job.unmetered == 0;
  const Seconds capacity = capacity_between(account, {}, account.elapsed);
  const auto utilisation = all.core_time > Seconds(0) ? std::optional(all.core_time / capacity) : std::nullopt;
  if (json) {
    Json states;
    for (std::size_t i = 0; i < all.states.size(); ++i) states[task_state_names.list.at(i)] = all.states.at(i);
    const Json head{{"job", account.job.number},
                    {"cores", account.capacity.front().second},
                    {"elapsed_s", account.elapsed},
                    {"utilisation", utilisation},
                    {"energy_j", whole ? job.energy : std::nullopt},
                    {"energy_scope", job.energy ? Json(job.describe_scope()) : Json()},
                    {"states", states},
                    {"steps", account.steps},
                    {"given_back", account.given_back}};
    print_with_tasks(head, schedule,
                     [&](TaskIndex index) { return task_json(graph, index, energy_of(graph.tasks[index])); });
    return;
  }
  fmt::print("{}\nUtilisation: {} of {} cores for {}, in {} steps.\n", sums_table(graph, rows, all),
             show_percent(utilisation), account.capacity.front().second, show(account.elapsed), account.steps);
  if (all.inherited > 0)
    fmt::print("{} of the tasks ended in an earlier run; --again runs them once more.\n", all.inherited);
  if (!account.given_back.empty()) fmt::print("Given back: {}.\n", printable(join(account.given_back, ", ")));
  if (!job.energy)
    fmt::print("Energy: unknown; {}.\n", account.why_no_energy.empty()
                                             ? "the job is too young to be shown it, or its nodes have no meter"
                                             : account.why_no_energy);
  if (job.energy)
    fmt::print("Energy of job {} so far, idle cores included: {} ({}){}.\n", account.job.id, show(job.energy),
               job.describe_scope(),
               whole ? "" : fmt::format(", from {} of {} nodes", account.views.size() - job.unmetered, account.nodes));
}

void print_pilot_order(const Schedule& schedule, bool json) {
  const TaskGraph& graph = schedule.graph;
  if (json) {
    print_with_tasks({{"cores", schedule.cores.total()}}, schedule, [&](TaskIndex index) -> std::optional<Json> {
      const PilotTask& task = graph.tasks[index];
      if (task.cores == 0) return std::nullopt;
      return Json{{"name", graph.name_of(index)}, {"cores", task.cores}, {"phase", phase_json(task)}};
    });
    return;
  }
  // Consecutive iterations of one size share a row.
  Table table({">ORDER", "TASKS", ">CORES EACH", ">PHASE"});
  const std::vector<TaskIndex>& order = schedule.started();
  for (std::size_t first = 0, last = 0; first < order.size(); first = ++last) {
    const PilotTask& task = graph.tasks[order[first]];
    const auto alike = [&](const PilotTask& other) {
      return std::tie(other.job, other.cores, other.phase) == std::tie(task.job, task.cores, task.phase);
    };
    while (last + 1 < order.size() && order[last + 1] == order[last] + 1 && alike(graph.tasks[order[last + 1]])) ++last;
    table.add(
        {std::to_string(first + 1),
         graph.name_of(order[first]) + (last > first ? fmt::format(" to {}", graph.iteration_of(order[last])) : ""),
         std::to_string(task.cores), task.phase > 0 ? std::to_string(task.phase) : "-"});
  }
  fmt::print("{} tasks on {} cores (simulated; tasks without a known time take equally long)\n\n{}", order.size(),
             schedule.cores.total(), table.to_string());
  if (const auto done = std::ranges::count_if(graph.tasks, &PilotTask::inherited); done > 0)
    fmt::print("\n{} more ended in an earlier run.\n", done);
}

std::string utilisation_svg(const Schedule& schedule, const PilotAccount& account, const std::string& title) {
  constexpr std::size_t bins = 160;
  const Seconds width = std::max(account.elapsed, Seconds(1e-3)) / static_cast<double>(bins);
  // Core time by the phase in which its task started.
  std::vector<std::array<Seconds, 4>> used(bins);
  for (const PilotTask& task : schedule.graph.tasks) {
    if (!task.start) continue;
    const Seconds end = *task.start + task.elapsed;
    for (auto bin = static_cast<std::size_t>(*task.start / width); bin < bins && width * static_cast<double>(bin) < end;
         ++bin) {
      const Seconds from = width * static_cast<double>(bin);
      used[bin].at(task.phase) +=
          (std::min(end, from + width) - std::max(*task.start, from)) * static_cast<double>(task.cores);
    }
  }
  const bool simulated =
      std::ranges::any_of(account.views, [](const JobView& view) { return view.record.simulated(); });
  Plot plot{
      .title = "Utilisation: " + title,
      .subtitle = fmt::format("Job {}, {} cores at its start{}.", account.job.id, account.capacity.front().second,
                              simulated ? ", on simulated nodes" : ""),
      .x_label = "Time, seconds",
      .y_label = "Cores in use, % of those held",
      .series = {{"Phase 1: least cores"}, {"Fixed sizes only"}, {"Phase 2: even share"}, {"Phase 3: most cores"}}};
  for (std::size_t bin = 0; bin < bins; ++bin) {
    const auto& parts = used[bin];
    const Seconds from = width * static_cast<double>(bin);
    const auto* const leading = std::max_element(parts.begin() + 1, parts.end());
    const auto phase = *leading > Seconds(0) ? static_cast<std::size_t>(leading - parts.begin()) : 0;
    const double share = (parts[0] + parts[1] + parts[2] + parts[3]) / capacity_between(account, from, from + width);
    plot.series.at(phase < 2 ? 1 - phase : phase)
        .points.push_back({(from + width / 2).count(), 100 * std::min(share, 1.0)});
  }
  return plot.to_svg();
}

}  // namespace ecos::broker
