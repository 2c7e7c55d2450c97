#include <algorithm>
#include <filesystem>

#include "ecos/base/json.hpp"
#include "ecos/files/files.hpp"
#include "ecos/output/plot.hpp"
#include "ecos/output/table.hpp"
#include "ecos/sim/commands.hpp"
#include "ecos/sim/model/rate_trace.hpp"
#include "ecos/sim/score/scorecard.hpp"
#include "ecos/sim/score/survey_score.hpp"
#include "ecos/sim/score/uncore.hpp"

namespace ecos::sim {
namespace {

struct Entrant {
  std::string name;
  std::vector<CaseScore> scores;
};

std::string percent(double ratio) { return show_percent(ratio, 2); }

std::optional<double> share(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

Json to_json(const Totals& totals) {
  return {{"mean_saving", totals.mean_saving},        {"mean_slowdown", totals.mean_slowdown},
          {"worst_case_slowdown", totals.worst_case}, {"worst_run_slowdown", totals.worst_run},
          {"worst_case", totals.worst_name},          {"over_budget", totals.over_budget},
          {"good_estimates", totals.good_estimates}};
}

Json to_json(const CaseScore& score, const char* name_key) {
  return {{name_key, score.name},
          {"surveyed_savings", score.surveyed},
          {"slowdown", score.slowdown},
          {"saving", score.saving},
          {"worst_gang_slowdown", score.worst_gang_slowdown},
          {"worst_run_slowdown", score.worst_run_slowdown},
          {"least_run_saving", score.least_run_saving},
          {"estimated_slowdown", score.estimated_slowdown},
          {"estimated_saving", score.estimated_saving},
          {"transitions_per_sample", score.transitions}};
}

/// The better of the two knobs, each used alone.
Entrant oracle_of(std::span<const Curve> curves, double max_slowdown) {
  Entrant oracle{"oracle", {}};
  for (const Curve& curve : curves) {
    const std::size_t point = curve.oracle(max_slowdown);
    double slowdown = curve.slowdown(point);
    double saving = curve.saving(point);
    if (const std::size_t uncore = curve.uncore_oracle(max_slowdown);
        uncore > 0 && curve.uncore_saving(uncore) > saving) {
      slowdown = curve.uncore[uncore].slowness - 1;
      saving = curve.uncore_saving(uncore);
    }
    oracle.scores.push_back({curve.name, slowdown, saving, slowdown, slowdown, saving});
  }
  return oracle;
}

std::string conditions(const ScoreOptions& options) {
  return fmt::format("budget {}, {} stalls, {} seed{}", show_percent(options.replay.max_slowdown),
                     stall_names.of(options.replay.instruments.stalls), options.seeds, options.seeds == 1 ? "" : "s");
}

Result<> draw(const std::vector<Entrant>& entrants, const ScoreOptions& options) {
  const double budget = options.replay.max_slowdown * 100;
  Plot plot{.title = "Energy saved against slowdown (simulated)",
            .subtitle = fmt::format("One point for each of {} curves; {}. Arrows lie beyond the edge.",
                                    entrants[0].scores.size(), conditions(options)),
            .x_label = "Slowdown, %",
            .y_label = "Package and DRAM energy saved, %",
            .x_mark = budget,
            .x_mark_label = "budget",
            .x_limit = 2.5 * budget + 2};
  for (const Entrant& entrant : entrants) {
    PlotSeries& series = plot.series.emplace_back(PlotSeries{entrant.name, {}});
    for (const CaseScore& score : entrant.scores) series.points.push_back({score.slowdown * 100, score.saving * 100});
  }
  return write_file(*options.svg, plot.to_svg());
}

/// The chosen policy first, then the oracle, then the others unless one policy was asked for.
std::vector<Entrant> enter_policies(std::span<const Curve> curves, const ScoreOptions& options) {
  ReplaySettings settings = options.replay;
  const bool best_cap = !settings.fixed_cap;
  if (best_cap) settings.fixed_cap = best_fixed_cap(curves, settings.max_slowdown);
  const std::vector<Case> cases = steady_cases(curves);
  const auto enter = [&](Contender policy) {
    settings.policy = policy;
    std::string name(contender_names.of(policy));
    if (policy == Contender::fixed) name = fmt::format("{}fixed {}", best_cap ? "best " : "", show(settings.fixed_cap));
    return Entrant{name, score_cases(cases, settings, options.seeds)};
  };
  std::vector<Entrant> entrants{enter(options.replay.policy), oracle_of(curves, settings.max_slowdown)};
  if (options.one_policy) return entrants;
  for (const Contender policy : {Contender::fixed, Contender::threshold, Contender::stall_clock, Contender::cuttlefish,
                                 Contender::ear, Contender::geopm}) {
    entrants.push_back(enter(policy));
  }
  return entrants;
}

Result<> score_curves(std::span<const Curve> curves, const ScoreOptions& options, Json& json, std::string& text) {
  const std::vector<Entrant> entrants = enter_policies(curves, options);
  const std::vector<CaseScore>& chosen = entrants[0].scores;
  const std::vector<CaseScore>& oracle = entrants[1].scores;
  const double oracle_saving = total(oracle, 1).mean_saving;

  Table detail({"CURVE", ">SLOWDOWN", ">SAVING", ">ORACLE SAVING"});
  for (std::size_t i = 0; i < curves.size(); ++i) {
    Json row = to_json(chosen[i], "curve");
    row.update({{"oracle_saving", oracle[i].saving}, {"can_save", curves[i].can_save()}});
    json["curves"].push_back(std::move(row));
    detail.add({chosen[i].name, percent(chosen[i].slowdown), percent(chosen[i].saving), percent(oracle[i].saving)});
  }
  if (options.one_policy) text += detail.to_string() + '\n';

  Table table({"POLICY", ">MEAN SAVING", ">OF ORACLE", ">MEAN SLOWDOWN", ">WORST CURVE", ">WORST RUN", ">CURVES OVER"});
  for (const Entrant& entrant : entrants) {
    const Totals totals = total(entrant.scores, options.replay.max_slowdown);
    Json row = to_json(totals);
    row.update({{"policy", entrant.name}, {"share_of_oracle", share(totals.mean_saving, oracle_saving)}});
    json["policies"].push_back(std::move(row));
    table.add({entrant.name, percent(totals.mean_saving), show_percent(share(totals.mean_saving, oracle_saving), 0),
               percent(totals.mean_slowdown), percent(totals.worst_case), percent(totals.worst_run),
               std::to_string(totals.over_budget)});
  }
  text += table.to_string();
  if (chosen.front().estimated_saving) {
    const double good_estimates = total(chosen, 1).good_estimates;
    json["good_estimates"] = good_estimates;
    text += fmt::format("\nThe governor's own estimates are within 2 points of the truth in {} of runs.\n",
                        show_percent(good_estimates));
  }
  return options.svg ? draw(entrants, options) : Result<>();
}

Result<> score_applications(std::span<const Curve> curves, const ScoreOptions& options, Json& json, std::string& text) {
  const std::vector<Application> applications = find_applications(curves);
  if (applications.empty()) return bad_input("no run has five kernels; name the curves of one run RUN-KERNEL");
  Table table({">INTERVAL", ">MEAN SAVING", ">OF BEST FIXED CLOCKS", ">WORST APPLICATION", ">WORST RUN", ">OVER"});
  for (const Seconds interval : {Seconds(1), Seconds(0.25), Seconds(0.1)}) {
    std::vector<Case> cases;
    cases.reserve(applications.size());
    for (const Application& application : applications)
      cases.push_back({application.name, application.scene(interval)});
    const std::vector<CaseScore> scores = score_cases(cases, options.replay, options.seeds);
    const Totals totals = total(scores, options.replay.max_slowdown);
    Json row = to_json(totals);
    double fixed = 0;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const Curve& whole = applications[i].whole;
      const double saving = whole.saving(whole.oracle(options.replay.max_slowdown));
      fixed += saving / static_cast<double>(scores.size());
      row["applications"].push_back(to_json(scores[i], "application"));
      row["applications"].back()["best_fixed_saving"] = saving;
    }
    row.update({{"interval_s", interval}, {"share_of_best_fixed", share(totals.mean_saving, fixed)}});
    json["intervals"].push_back(std::move(row));
    table.add({show(interval), percent(totals.mean_saving), show_percent(share(totals.mean_saving, fixed), 0),
               percent(totals.worst_case), percent(totals.worst_run), std::to_string(totals.over_budget)});
  }
  text += fmt::format("{} applications, an hour each\n{}", applications.size(), table.to_string());
  return {};
}

/// A row for each family, beside what the best single clock saves on its cases.
std::string score_families(std::span<const Family> families, const std::string& heading, const ScoreOptions& options,
                           Json& rows) {
  Table table({heading, ">CASES", ">MEAN SAVING", ">OF BEST SINGLE CLOCK", ">WORST CASE", ">WORST RUN", ">OVER",
               ">GOOD ESTIMATES"});
  for (const Family& family : families) {
    const std::vector<CaseScore> scores = score_cases(family.cases, options.replay, options.seeds);
    const std::vector<double> single = best_single_clock_savings(family.cases, options.replay.max_slowdown);
    const Totals totals = total(scores, options.replay.max_slowdown);
    Json row = to_json(totals);
    double mean_single = 0;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      row["cases"].push_back(to_json(scores[i], "case"));
      row["cases"].back()["best_single_saving"] = single[i];
      mean_single += single[i] / static_cast<double>(scores.size());
    }
    const std::optional<double> ratio = share(totals.mean_saving, mean_single);
    row.update(
        {{lower_case(heading), family.name}, {"best_single_saving", mean_single}, {"share_of_best_single", ratio}});
    rows.push_back(std::move(row));
    table.add({family.name, std::to_string(scores.size()), percent(totals.mean_saving), show_percent(ratio, 0),
               percent(totals.worst_case), percent(totals.worst_run), std::to_string(totals.over_budget),
               show_percent(totals.good_estimates, 0)});
  }
  return table.to_string();
}

Result<> score_hazards(std::span<const Curve> curves, const ScoreOptions& options, Json& json, std::string& text) {
  text += score_families(build_hazards(curves), "HAZARD", options, json["hazards"] = Json::array());
  return {};
}

Result<> score_ranks(std::span<const Curve> curves, const ScoreOptions& options, Json& json, std::string& text) {
  const std::vector<RankRun> runs =
      options.ranks ? ECOS_TRY(load_rank_runs(*options.ranks, curves)) : std::vector<RankRun>();
  std::vector<Family> families = build_polling_jobs(curves);
  for (const RankRun& run : runs) add_case(families, "the runs of the ranks file", run.name, scene_of(run));
  text += score_families(families, "JOB", options, json["jobs"] = Json::array());
  json["curves"] = Json::array();
  if (runs.empty()) return {};

  Table table({"CURVE", ">SLOWDOWN", ">SAVING", ">BEST SINGLE CLOCK"});
  for (Json row : json["jobs"].back()["cases"]) {
    row["curve"] = row["case"];
    row.erase("case");
    table.add({row["curve"], percent(row["slowdown"]), percent(row["saving"]), percent(row["best_single_saving"])});
    json["curves"].push_back(std::move(row));
  }
  text += '\n' + table.to_string();
  return {};
}

Result<> score_traces(std::span<const Curve> curves, const ScoreOptions& options, Json& json, std::string& text) {
  std::vector<RateTrace> traces = options.traces.empty() ? model_traces() : std::vector<RateTrace>();
  for (const std::string& path : options.traces)
    traces.push_back({std::filesystem::path(path).stem().string(), ECOS_TRY(load_rate_trace(path))});
  text += score_families(build_unsteady_jobs(curves, traces), "TRACE", options, json["traces"] = Json::array());
  double saving = 0;
  double single = 0;
  for (const Json& row : json["traces"]) {
    saving += row["mean_saving"].get<double>();
    single += row["best_single_saving"].get<double>();
  }
  json["share_of_oracle"] = share(saving, single);
  text +=
      fmt::format("\nAll together: {} of the best single clock's saving.\n", show_percent(share(saving, single), 0));
  return {};
}

}  // namespace

Result<int> run_score(ScoreOptions options) {
  if (options.svg && options.suite != Suite::curves)
    return bad_input("--svg draws the suite curves only; leave out --suite");
  if (options.ranks && options.suite != Suite::ranks)
    return bad_input("--ranks is for the suite ranks; add --suite ranks");
  if (!options.traces.empty() && options.suite != Suite::traces)
    return bad_input("--traces is for the suite traces; add --suite traces");
  std::vector<Curve> curves = options.curves ? ECOS_TRY(load_curves(*options.curves)) : model_curves();
  const auto swept =
      static_cast<std::size_t>(std::ranges::count_if(curves, [](const Curve& curve) { return !curve.uncore.empty(); }));
  const bool modelled = options.uncore && swept < curves.size();
  if (modelled) std::ranges::for_each(curves, model_uncore);
  options.replay.known = curves;
  const char* unmodelled = swept > 0 ? "measured" : "off";
  Json json{{"simulated", true},
            {"policy", contender_names.of(options.replay.policy)},
            {"stalls", stall_names.of(options.replay.instruments.stalls)},
            {"flops", options.replay.instruments.flops},
            {"uncore", modelled ? "modelled" : unmodelled},
            {"max_slowdown", options.replay.max_slowdown},
            {"seed", options.replay.seed},
            {"seeds", options.seeds}};
  std::string text = fmt::format("Simulated on {} {} curves; {}\n", curves.size(),
                                 options.curves ? "given" : "modelled", conditions(options));
  if (modelled || swept > 0) {
    text += fmt::format("The uncore is a second knob, {}. What both knobs do together is assumed.\n",
                        modelled ? "with a modelled curve" : "with its given curve");
  }
  text += '\n';
  constexpr std::array suites{score_curves, score_applications, score_hazards, score_ranks, score_traces, score_survey};
  ECOS_TRY(suites.at(static_cast<std::size_t>(options.suite))(curves, options, json, text));
  if (options.json) print_json(json);
  if (!options.json) fmt::print("{}", text);
  return 0;
}

}  // namespace ecos::sim
