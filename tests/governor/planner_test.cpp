#include "ecos/governor/planner/planner.hpp"

#include "ecos/governor/planner/schedule.hpp"
#include "ecos/governor/planner/traffic.hpp"
#include "support.hpp"

namespace ecos::budget {
namespace {

/// Steps 1, 2, ... as pairs of loss and power, known for certain.
Estimates known_steps(const std::vector<std::pair<double, double>>& steps) {
  Estimates estimates{};
  estimates[0].tried = true;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto [loss, power] = steps[i];
    estimates[i + 1] = {.tried = true, .open = true, .loss = loss, .price = loss, .power = power};
  }
  return estimates;
}

constexpr Limits three_percent{.allowance = 0.03, .trial_loss = 0.17};

Plan plan_for(const Estimates& estimates, const Limits& limits = three_percent) {
  return best_plan(std::array{Part{&estimates, 1, true}}, limits);
}

TEST(Planner, SharesTimeBetweenTheStepsAroundTheAllowance) {
  const Plan plan = plan_for(known_steps({{0.01, 0.94}, {0.02, 0.88}, {0.06, 0.8}}));
  EXPECT_EQ(plan.fast.steps[0], 2);
  EXPECT_EQ(plan.slow.steps[0], 3);
  EXPECT_NEAR(plan.slow_share, 0.25, 1e-9);
  EXPECT_NEAR(plan.energy, 0.86 / 0.97, 1e-9);
}

TEST(Planner, ReachesAcrossAGapUnlessOtherNodesChooseToo) {
  const Estimates sudden_fall = known_steps({{0.02, 0.975}, {0.04, 0.95}, {0.06, 0.7}});
  EXPECT_EQ(plan_for(sudden_fall).slow.steps[0], 3);
  EXPECT_LT(plan_for(sudden_fall, {.allowance = 0.03, .in_step = true}).slow.steps[0], 3);
}

TEST(Planner, LeavesASavingThatMayBeNoise) {
  Estimates estimates = known_steps({{0.01, 0.98}});
  EXPECT_EQ(plan_for(estimates).slow.steps[0], 1);
  estimates[1].power_spread = 0.02;
  EXPECT_EQ(plan_for(estimates).energy, 1);
}

TEST(Planner, LightRanksSlowDownAsFarAsTheHeavyOnesForNothing) {
  const Estimates heavy = known_steps({{0.03, 0.9}, {0.09, 0.85}, {0.2, 0.8}});
  const Estimates light = known_steps({{0, 0.9}, {0.025, 0.85}, {0.15, 0.8}});
  const Plan plan = best_plan(std::array{Part{&heavy, 0.5}, Part{&light, 0.5}}, three_percent);
  EXPECT_EQ(plan.slow.steps[0], 1);
  EXPECT_EQ(plan.slow.steps[1], 2);
  EXPECT_NEAR(plan.slow.loss, 0.03, 1e-12);
  EXPECT_NEAR(plan.energy, 0.875 / 0.97, 1e-9);
}

TEST(Planner, TriesTheNextStepsOnlyWhileTheyPromiseAndAreSafe) {
  Estimates estimates = known_steps({{0.01, 0.95}, {0.02, 0.9}, {0.5, 0.85}});
  estimates[2].tried = estimates[3].tried = false;
  const auto trial = [&] {
    return best_trial(std::array{Part{&estimates, 1, true}}, plan_for(estimates), three_percent);
  };
  EXPECT_EQ(trial()->setting.steps[0], 2);
  estimates[2].power = 0.99;
  EXPECT_FALSE(trial().has_value());
}

TEST(Schedule, NodesThatStartApartTakeTheirReferencesTogether) {
  for (const bool steady : {true, false}) {
    Schedule early(steady);
    Schedule late(steady);
    int references = 0;
    for (std::int64_t index = 1'000'000; index < 1'020'000; ++index) {
      const bool ends = early.ends_window(index);
      if (index < 1'000'003 || !late.ends_window(index) || !ends || index < 1'002'000) continue;
      const bool common = early.next(1000).purpose == Purpose::common_reference;
      EXPECT_EQ(late.next(5).purpose == Purpose::common_reference, common);
      references += common ? 1 : 0;
    }
    EXPECT_NEAR(references * early.length() * tuning::frame / 18'000.0, 1, 0.15);
  }
}

TEST(Schedule, ALongWindowIsUsedOnlyIfItWasSeenFromItsStart) {
  Schedule schedule(false);
  EXPECT_TRUE(schedule.ends_window(31));
  EXPECT_FALSE(schedule.whole());
  for (std::int64_t index = 32; index < 62; ++index) EXPECT_FALSE(schedule.ends_window(index));
  EXPECT_TRUE(schedule.ends_window(65)) << "its end was missed";
  EXPECT_TRUE(schedule.whole());
  EXPECT_TRUE(schedule.ends_window(5022)) << "the wall clock was set";
  EXPECT_FALSE(schedule.whole());
  EXPECT_TRUE(schedule.ends_window(5023));
  EXPECT_FALSE(schedule.whole());
}

TEST(Traffic, FindsComputeKernelsButNotTheSameCodeRunningSlower) {
  Traffic traffic;
  const auto quiet_after = [&](double instructions, double misses) {
    traffic.add({.valid = true, .instructions = instructions, .misses = misses, .busy = Seconds(1)},
                Measure::instructions);
    traffic.end_sample();
    return traffic.quiet();
  };
  for (int i = 0; i < 50; ++i) EXPECT_FALSE(quiet_after(1e9, 5e7));
  EXPECT_FALSE(quiet_after(5e8, 2.5e7));
  EXPECT_TRUE(quiet_after(3e9, 1e6));
}

}  // namespace
}  // namespace ecos::budget
