#pragma once

#include <span>
#include <string>
#include <vector>

#include "ecos/sim/score/replay.hpp"
#include "ecos/sim/score/suites/suites.hpp"

namespace ecos::sim {

/// One scene over all seeds: means, and the worst single run.
struct CaseScore {
  std::string name;
  double slowdown = 0;
  double saving = 0;
  /// Of the gang that suffers most.
  double worst_gang_slowdown = 0;
  double worst_run_slowdown = 0;
  double least_run_saving = 0;
  double transitions = 0;
  std::optional<double> estimated_slowdown;
  std::optional<double> estimated_saving;
  /// The share of runs in which both estimates are within two points of the truth.
  double good_estimates = 0;
  /// Of each run in which a survey came to an estimate.
  std::vector<PerBudget<double>> surveyed;
};

/// Replays each case with `seeds` seeds from the settings' one on, using all cores. The result depends on the seeds
/// only.
std::vector<CaseScore> score_cases(std::span<const Case> cases, const ReplaySettings& settings, int seeds);

std::vector<double> best_single_clock_savings(std::span<const Case> cases, double max_slowdown);

std::vector<Case> steady_cases(std::span<const Curve> curves);

struct Totals {
  double mean_saving = 0;
  double mean_slowdown = 0;
  /// The worst case's mean, and the worst single run.
  double worst_case = 0;
  double worst_run = 0;
  std::string worst_name;
  /// Cases whose mean is more than half a point over the budget.
  int over_budget = 0;
  double good_estimates = 0;
};

Totals total(std::span<const CaseScore> scores, double max_slowdown);

/// The one cap for all curves that saves most while their mean slowdown is within the budget; the fastest clock if none
/// does.
Frequency best_fixed_cap(std::span<const Curve> curves, double max_slowdown);

}  // namespace ecos::sim
