#include "ecos/broker/ranking/rank.hpp"

#include "ecos/base/time.hpp"
#include "ecos/broker/jobs/job.hpp"
#include "ecos/broker/ranking/knowledge.hpp"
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
    add_rows(task.ranking.allocations, allocation_json);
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

Result<int> run_rank(const RankOptions& options) {
  const ChoiceOptions& choice = options.choice;
  Job job = ECOS_TRY(load_job(choice.job));
  const auto knowledge = ECOS_TRY(Knowledge::gather(choice.sites, choice.database, choice.now.value_or(date_now())));
  std::vector<RankedTask> tasks;
  bool all_placed = true;
  for (JobTask& task : job.tasks) {
    const criteria::Estimates estimates =
        ECOS_TRY(knowledge->estimates_for(choice.application.value_or(task.application)));
    const criteria::Task request = choice.applied_to(std::move(task.request));
    tasks.push_back({request.id, criteria::rank(request, knowledge->sites(), estimates)});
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
