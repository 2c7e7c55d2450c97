#include "ecos/broker/ranking/rank.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace {

/// A row to a line, since there may be thousands.
void print_rankings_json(std::span<const RankedTask> tasks) {
  std::string text = R"({"tasks": [)";
  const auto add_rows = [&](const auto& rows, const auto& convert) {
    for (const auto& row : rows) text += (&row == rows.data() ? "\n    " : ",\n    ") + to_text(convert(row));
  };
  for (const RankedTask& task : tasks) {
    text += fmt::format("{}\n  {{\"id\": {}, \"ranking\": [", &task == tasks.data() ? "" : ",", to_text(task.id));
    add_rows(task.ranking.allocations,
             [&](const criteria::Allocation& each) { return allocation_json(each, task.demands); });
    text += "\n  ], \"rejected\": [";
    add_rows(task.ranking.rejected,
             [](const criteria::Rejection& each) { return Json{{"plan", each.plan}, {"reason", each.reason}}; });
    text += "\n  ]}";
  }
  fmt::print("{}\n]}}\n", text);
}

}  // namespace

Result<std::array<double, 3>> parse_weights(std::string_view text) {
  std::array<double, 3> weights{};
  for (const std::string_view part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    const Aim aim = ECOS_TRY(aim_names(part.substr(0, equals)));
    weights.at(static_cast<std::size_t>(aim)) =
        equals == std::string_view::npos ? 1 : ECOS_TRY(parse_number(part.substr(equals + 1), 0, 1000));
  }
  if (weights == std::array<double, 3>{}) return bad_input("all weights are zero; give one, such as time=1,energy=2");
  return weights;
}

criteria::Task ChoiceOptions::applied_to(criteria::Task task) const {
  criteria::Objective& objective = task.objective;
  if (weights)
    std::tie(objective.time.weight, objective.energy.weight, objective.core_hours.weight) = std::tuple_cat(*weights);
  if (max_time) objective.time.limit = max_time->count();
  if (max_energy) objective.energy.limit = max_energy->si();
  if (max_core_hours) objective.core_hours.limit = max_core_hours;
  task.input_bytes = input_bytes.value_or(task.input_bytes);
  return task;
}

Result<Choice> Choice::load(const ChoiceOptions& options) {
  std::vector<SiteState> sites = ECOS_TRY(load_sites(options.sites));
  // Only an sbatch on this machine sees this process's variables.
  const bool all_local =
      std::ranges::all_of(sites, [](const SiteState& site) { return site.slurm && site.slurm->empty(); });
  Choice choice{ECOS_TRY(load_job(options.job, all_local ? slurm::options_in_environment() : slurm::Options()))};
  choice.knowledge = ECOS_TRY(Knowledge::gather(std::move(sites), options.database, options.now.value_or(date_now())));
  std::set<std::string, std::less<>> applications;
  for (const JobTask& task : choice.job.tasks) applications.insert(options.application.value_or(task.application));
  choice.knowledge->read_shared_records(applications);
  return choice;
}

Result<int> run_rank(const RankOptions& options) {
  const ChoiceOptions& choice = options.choice;
  const auto [job, knowledge] = ECOS_TRY(Choice::load(choice));
  std::vector<RankedTask> tasks;
  bool all_placed = true;
  for (const JobTask& task : job.tasks) {
    tasks.push_back({task.request.id,
                     ECOS_TRY(knowledge->rank(task, choice.applied_to(task.request),
                                              choice.application.value_or(task.application), {})),
                     demands_of(task)});
    all_placed = all_placed && !tasks.back().ranking.allocations.empty();
  }
  if (options.svg) ECOS_TRY(write_file(*options.svg, ranking_svg(tasks, job.name)));
  if (options.json) {
    print_rankings_json(tasks);
  } else {
    for (const RankedTask& task : tasks)
      fmt::print("{}{}", &task == tasks.data() ? "" : "\n", ranking_table(task, options.top));
  }
  return all_placed ? 0 : 1;
}

}  // namespace ecos::broker
