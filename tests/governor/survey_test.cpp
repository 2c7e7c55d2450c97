#include "modelled.hpp"

namespace ecos {
namespace {

struct SurveyRig {
  explicit SurveyRig(const std::string& workload, const Constraint& constraint = {.job = 1})
      : job(node.model().start(*sim::load_workload(workload), node.topology().cpus(), std::nullopt)) {
    std::ranges::fill(loop.constraints(), constraint);
  }

  /// The share of the samples with a cap. The job must never have lost more than its survey promises.
  double run(int samples) {
    double capped = 0;
    for (int i = 0; i < samples; ++i) {
      loop.tick();
      capped += std::ranges::any_of(loop.decision().caps, &Cap::has_value) ? 1 : 0;
      const sim::JobProgress progress = node.model().progress(job);
      EXPECT_LE(progress.elapsed / progress.work - 1, survey_max_slowdown) << "after " << i;
    }
    return capped / samples;
  }

  sim::ModelledNode node{*sim::load_machine("haswell"), std::nullopt, false};
  sim::ClosedLoop loop{node, {.interval = Seconds(0.1)}, GovernorSettings{.survey = true, .platform_power = watts(0)}};
  int job;
};

TEST(Survey, TrialsAreRareAndGrowRarer) {
  SurveyRig rig("bandwidth");
  EXPECT_LT(rig.run(600), 0.08);
  EXPECT_GT(rig.loop.surveyed_saving().value()[1], 0.1);
  rig.run(9000);
  EXPECT_LT(rig.run(1000), 0.025);
}

TEST(Survey, NoWorkLosesMoreThanPromisedAtAnyAge) {
  for (const char* workload : {"latency", "phases", "ranks", "compute"}) SurveyRig(workload).run(700);
}

TEST(Survey, AJobThatEndsBeforeItsTrialsHasNoEstimate) {
  SurveyRig rig("bandwidth");
  rig.run(20);
  EXPECT_FALSE(rig.loop.surveyed_saving());
}

TEST(Survey, AJobThatIsHeldOrHasNoBudgetIsNeverTried) {
  EXPECT_EQ(SurveyRig("bandwidth", {.hold = Reason::job_monitor, .job = 1}).run(300), 0);
  EXPECT_EQ(SurveyRig("bandwidth", {.max_slowdown = 0, .job = 1}).run(300), 0);
}

}  // namespace
}  // namespace ecos
