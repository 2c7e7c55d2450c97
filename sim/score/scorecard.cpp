#include "ecos/sim/score/scorecard.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

namespace ecos::sim {
namespace {

void on_all_cores(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::jthread> helpers;
  for (unsigned i = 1; i < std::min(std::thread::hardware_concurrency(), 16U); ++i) helpers.emplace_back(work);
  work();
}

CaseScore score_case(const Case& one, std::size_t position, ReplaySettings settings, int seeds) {
  CaseScore score{.name = one.name, .worst_run_slowdown = -1, .least_run_saving = 1};
  const std::uint64_t first_seed = settings.seed;
  for (int run = 0; run < seeds; ++run) {
    settings.seed = (first_seed + static_cast<std::uint64_t>(run)) * 1'000'003 + position;
    const Outcome outcome = replay(one.scene, settings);
    score.slowdown += outcome.truth.slowdown / seeds;
    score.saving += outcome.truth.saving / seeds;
    score.transitions += outcome.transitions / seeds;
    score.worst_gang_slowdown += outcome.truth.worst_slowdown / seeds;
    score.worst_run_slowdown = std::max(score.worst_run_slowdown, outcome.truth.worst_slowdown);
    score.least_run_saving = std::min(score.least_run_saving, outcome.truth.saving);
    if (outcome.surveyed_saving) score.surveyed.push_back(*outcome.surveyed_saving);
    if (outcome.estimated_slowdown)
      score.estimated_slowdown = score.estimated_slowdown.value_or(0) + *outcome.estimated_slowdown / seeds;
    if (!outcome.estimated_saving) continue;
    score.estimated_saving = score.estimated_saving.value_or(0) + *outcome.estimated_saving / seeds;
    if (std::abs(*outcome.estimated_saving - outcome.truth.saving) <= 0.02 &&
        std::abs(*outcome.estimated_slowdown - outcome.truth.slowdown) <= 0.02) {
      score.good_estimates += 1.0 / seeds;
    }
  }
  return score;
}

}  // namespace

std::vector<CaseScore> score_cases(std::span<const Case> cases, const ReplaySettings& settings, int seeds) {
  std::vector<CaseScore> scores(cases.size());
  on_all_cores(cases.size(), [&](std::size_t i) { scores[i] = score_case(cases[i], i, settings, seeds); });
  return scores;
}

std::vector<double> best_single_clock_savings(std::span<const Case> cases, double max_slowdown) {
  std::vector<double> savings(cases.size());
  on_all_cores(cases.size(),
               [&](std::size_t i) { savings[i] = best_single_clock_saving(cases[i].scene, max_slowdown); });
  return savings;
}

std::vector<Case> steady_cases(std::span<const Curve> curves) {
  std::vector<Case> cases;
  for (const Curve& curve : curves) cases.push_back({curve.name, steady_scene(curve)});
  return cases;
}

Totals total(std::span<const CaseScore> scores, double max_slowdown) {
  Totals totals;
  for (const CaseScore& score : scores) {
    totals.mean_saving += score.saving / static_cast<double>(scores.size());
    totals.mean_slowdown += score.slowdown / static_cast<double>(scores.size());
    totals.good_estimates += score.good_estimates / static_cast<double>(scores.size());
    totals.worst_run = std::max(totals.worst_run, score.worst_run_slowdown);
    if (score.worst_gang_slowdown > max_slowdown + 0.005) ++totals.over_budget;
    if (score.worst_gang_slowdown < totals.worst_case) continue;
    totals.worst_case = score.worst_gang_slowdown;
    totals.worst_name = score.name;
  }
  return totals;
}

Frequency best_fixed_cap(std::span<const Curve> curves, double max_slowdown) {
  std::set<Frequency> clocks;
  for (const Curve& curve : curves) {
    for (const CurvePoint& point : curve.points) clocks.insert(point.clock);
  }
  Frequency best = *clocks.rbegin();
  double most = 0;
  for (const Frequency cap : clocks) {
    double saving = 0;
    double slowdown = 0;
    for (const Curve& curve : curves) {
      std::size_t point = 0;
      while (point + 1 < curve.points.size() && curve.points[point].clock > cap) ++point;
      saving += curve.saving(point);
      slowdown += curve.slowdown(point) / static_cast<double>(curves.size());
    }
    if (slowdown > max_slowdown || saving <= most) continue;
    most = saving;
    best = cap;
  }
  return best;
}

}  // namespace ecos::sim
