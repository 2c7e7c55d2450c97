#include "ecos/sim/score/survey_score.hpp"

#include <algorithm>

#include "ecos/output/table.hpp"
#include "ecos/sim/score/scorecard.hpp"

namespace ecos::sim {
namespace {

constexpr double survey_tolerance = 0.03;

}  // namespace

Result<> score_survey(std::span<const Curve> curves, const ScoreOptions& options, Json& json, std::string& text) {
  const std::vector<Case> cases = steady_cases(curves);
  const auto count = static_cast<double>(cases.size());
  ReplaySettings settings = options.replay;
  settings.policy = Contender::survey;
  const std::vector<CaseScore> surveys = score_cases(cases, settings, options.seeds);
  const Totals cost = total(surveys, 1);
  json["survey"] = {{"mean_slowdown", cost.mean_slowdown}, {"worst_run_slowdown", cost.worst_run}};

  settings.policy = Contender::budget;
  settings.seed += static_cast<std::uint64_t>(options.seeds);
  Table table({">BUDGET", ">MEAN ESTIMATE", ">CONTROL SAVES", ">CURVES WITHIN 3 POINTS", ">SINGLE RUNS WITHIN"});
  for (std::size_t budget = 0; budget < survey_budgets.size(); ++budget) {
    settings.max_slowdown = survey_budgets[budget];
    const std::vector<CaseScore> controlled = score_cases(cases, settings, options.seeds);
    Json row{{"max_slowdown", settings.max_slowdown}};
    double mean_estimate = 0;
    double good_curves = 0;
    double good_runs = 0;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const auto close = [&](double estimate) { return std::abs(estimate - controlled[i].saving) <= survey_tolerance; };
      // A run without an estimate is a miss, and counts as zero in the mean.
      double estimate = 0;
      for (const PerBudget<double>& run : surveys[i].surveyed) {
        estimate += run[budget] / options.seeds;
        if (close(run[budget])) good_runs += 1 / count / options.seeds;
      }
      mean_estimate += estimate / count;
      if (close(estimate)) good_curves += 1 / count;
      row["curves"].push_back({{"curve", cases[i].name}, {"estimate", estimate}, {"saving", controlled[i].saving}});
    }
    row.update({{"good_curves", good_curves}, {"good_runs", good_runs}});
    json["budgets"].push_back(std::move(row));
    table.add({std::string(survey_budget_names[budget]), show_percent(mean_estimate, 2),
               show_percent(total(controlled, 1).mean_saving, 2), show_percent(good_curves), show_percent(good_runs)});
  }
  text += fmt::format("{}\nThe survey cost {} on average, and {} in the worst run.\n", table.to_string(),
                      show_percent(cost.mean_slowdown, 2), show_percent(cost.worst_run, 2));
  return {};
}

}  // namespace ecos::sim
