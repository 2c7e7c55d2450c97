#include "ecos/reports/proof/comparison.hpp"

#include <random>

#include "support.hpp"

namespace ecos::reports {
namespace {

struct Workload {
  const char* name;
  int jobs;
  int kinds;
  /// Each kind's saving lies between zero and this, and its slowdown up to a tenth of it.
  double most_saving;
  /// Log: how much like jobs differ at most, and the share of them that end far too early.
  double most_scatter;
  double outliers;
};

/// Whether the intervals hold what the controlled jobs really saved and lost, in all.
std::optional<std::pair<bool, bool>> covers_truth(const Workload& workload, std::mt19937_64& random) {
  std::uniform_real_distribution<> uniform;
  std::normal_distribution<> normal;
  std::vector<std::array<double, 3>> kinds;
  for (int i = 0; i < workload.kinds; ++i)
    kinds.push_back({std::exp(normal(random)), uniform(random) * workload.most_saving,
                     (0.1 + 0.9 * uniform(random)) * workload.most_scatter});
  Comparison comparison;
  std::array<double, 3> uncapped_used_took{};
  for (int job = 0; job < workload.jobs; ++job) {
    // A few kinds make up most of the jobs.
    const auto kind = static_cast<std::size_t>(std::pow(uniform(random), 2) * workload.kinds);
    const auto [size, saving, scatter] = kinds[kind];
    const bool control = uniform(random) < 0.1;
    const double time = size * std::exp(scatter * normal(random)) * (uniform(random) < workload.outliers ? 0.3 : 1);
    const double effect = control ? 0 : saving * (1 + 0.2 * normal(random));
    comparison.add({kind, control, joules(time * (1 - effect)), Seconds(time * (1 + effect / 10))});
    if (control) continue;
    auto& [uncapped, used, took] = uncapped_used_took;
    uncapped += time;
    used += time * (1 - effect);
    took += time * (1 + effect / 10);
  }
  const Verdict verdict = comparison.verdict();
  if (!verdict.saving) return std::nullopt;
  const auto [uncapped, used, took] = uncapped_used_took;
  const auto holds = [](const Effect& effect, double truth) { return effect.low <= truth && truth <= effect.high; };
  return std::pair(holds(*verdict.saving, 1 - used / uncapped), holds(*verdict.slowdown, took / uncapped - 1));
}

TEST(Comparison, TheIntervalsCoverTheTruthNineteenTimesInTwenty) {
  constexpr int trials = 1500;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test is to repeat.
  for (const Workload& workload :
       {Workload{"no effect", 300, 5, 0, 0.5, 0}, Workload{"few jobs", 150, 3, 0.2, 0.3, 0},
        Workload{"many kinds", 600, 30, 0.25, 0.6, 0}, Workload{"outliers", 600, 5, 0.2, 0.4, 0.03}}) {
    double verdicts = 0;
    double savings = 0;
    double slowdowns = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const auto covered = covers_truth(workload, random);
      verdicts += covered ? 1 : 0;
      savings += covered && covered->first ? 1 : 0;
      slowdowns += covered && covered->second ? 1 : 0;
    }
    fmt::print("{}: saving {:.3f}, slowdown {:.3f}\n", workload.name, savings / verdicts, slowdowns / verdicts);
    EXPECT_NEAR(savings / verdicts, 0.95, 0.02) << workload.name;
    EXPECT_NEAR(slowdowns / verdicts, 0.95, 0.02) << workload.name;
  }
}

TEST(Comparison, UnlikeJobsAreNotCompared) {
  Comparison comparison;
  for (int job = 0; job < 100; ++job)
    comparison.add({static_cast<std::uint64_t>(job % 2), job % 2 == 0, joules(job + 1), Seconds(1)});
  EXPECT_FALSE(comparison.verdict().saving);
  EXPECT_EQ(comparison.verdict().compared[1], 0);
}

}  // namespace
}  // namespace ecos::reports
