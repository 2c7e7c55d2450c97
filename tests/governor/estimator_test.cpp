#include "ecos/governor/estimator/estimator.hpp"

#include <bit>
#include <random>

#include "ecos/governor/estimator/step_model.hpp"
#include "ecos/governor/estimator/transition.hpp"
#include "ecos/governor/estimator/uncore_lag.hpp"
#include "support.hpp"

namespace ecos::budget {
namespace {

StepModel four_steps(Frequency full_speed = megahertz(2800)) {
  return {Ladder({{0}, megahertz(2800), {megahertz(2400), megahertz(2000), megahertz(1600), megahertz(1200)}}),
          full_speed};
}

Estimator started(const Prior& prior, Estimator::Outliers outliers = Estimator::Outliers::are_jumps) {
  Estimator estimator;
  estimator.start(prior, 0.01, outliers);
  return estimator;
}

bool measure_at(Estimator& estimator, std::size_t step, double value) {
  return estimator.observe(step, Position{step}.mix(), value);
}

TEST(Estimator, LearnsAnEffectWhileTheLevelDrifts) {
  Estimator estimator = started(four_steps().progress_prior(0.5, 0.5, false));
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat.
  std::normal_distribution<> normal;
  double level = 20;
  for (int window = 0; window < 2000; ++window) {
    level += 0.005 * normal(random);
    const std::size_t step = window % 8 == 0 ? 0 : 2;
    measure_at(estimator, step, level + (step == 2 ? -0.04 : 0) + 0.005 * normal(random));
  }
  EXPECT_NEAR(estimator.effect(2), -0.04, 0.002);
  EXPECT_NEAR(estimator.level(), level, 0.015);
  EXPECT_LT(estimator.spread(2), 0.002);
}

TEST(Estimator, ItsSpreadIsHonestWhenTheNoiseIsFarAboveItsGuess) {
  int covered = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Estimator estimator = started(four_steps().progress_prior(0.5, 0.5, false), Estimator::Outliers::are_noise);
    std::mt19937_64 random(seed);
    for (int window = 0; window < 60; ++window) {
      const std::size_t step = window % 4 == 0 ? 0 : 1;
      measure_at(estimator, step, (step == 1 ? -0.05 : 0) + std::normal_distribution<>(0, 0.05)(random));
    }
    if (std::abs(estimator.effect(1) + 0.05) < 2 * estimator.spread(1)) ++covered;
  }
  EXPECT_GE(covered, 90);
}

TEST(Estimator, ForeseesTheNextStepDown) {
  Estimator estimator = started(four_steps().progress_prior(0.2, 0.2, false));
  const double before = estimator.spread(3);
  for (const std::size_t step : {0U, 0U, 1U, 2U}) measure_at(estimator, step, 20);
  EXPECT_NEAR(estimator.effect(3), 0, 0.05);
  EXPECT_LT(estimator.spread(3), before / 3);
}

TEST(Estimator, DropsOneFalseReadingAndBelievesTwo) {
  Estimator estimator = started(four_steps().power_prior());
  for (int window = 0; window < 20; ++window) measure_at(estimator, window % 2, window % 2 == 0 ? 5 : 4.95);
  EXPECT_FALSE(measure_at(estimator, 1, 5.3));
  EXPECT_TRUE(measure_at(estimator, 1, 4.95));
  EXPECT_NEAR(estimator.level(), 5, 1e-3);

  EXPECT_FALSE(measure_at(estimator, 1, 5.25));
  EXPECT_TRUE(measure_at(estimator, 0, 5.3)) << "the level has moved";
  EXPECT_NEAR(estimator.effect(1), -0.05, 0.005);

  EXPECT_FALSE(measure_at(estimator, 1, 5.15));
  EXPECT_TRUE(measure_at(estimator, 0, 5.3));
  EXPECT_TRUE(measure_at(estimator, 1, 5.15)) << "the effect has moved";
  EXPECT_NEAR(estimator.effect(1), -0.15, 0.01);
}

TEST(Estimator, NeedsNothingOfAKnobButItsPrior) {
  // Two knobs of one step each, and both together, whose effects overlap.
  Prior prior{.steps = 4};
  for (std::size_t i = 1; i < 4; ++i) {
    for (std::size_t j = 1; j < 4; ++j) prior.covariance[i][j] = 0.01 * std::popcount(i & j) + (i == j ? 0.003 : 0);
  }
  Estimator estimator = started(prior);
  constexpr std::array effects{0.0, -0.10, -0.08, -0.12};
  for (std::size_t window = 0; window < 40; ++window) measure_at(estimator, window % 4, 5 + effects.at(window % 4));
  for (std::size_t step = 1; step < 4; ++step) EXPECT_NEAR(estimator.effect(step), effects.at(step), 0.002);
}

TEST(StepModel, CapsAboveTheRealClockCostNothing) {
  const StepModel clock = four_steps(megahertz(2300));
  EXPECT_EQ(clock.most_lost(1), 0);
  EXPECT_NEAR(clock.most_lost(2), 1 - 2000.0 / 2300, 1e-12);
}

TEST(Transition, PlacesALateCapByTheMeasuredClock) {
  Transition transition(megahertz(2800));
  EXPECT_FALSE(transition.locate(2, megahertz(2000), megahertz(2800)).arrived());
  const Position nearly = transition.locate(2, megahertz(2000), megahertz(2040));
  EXPECT_TRUE(nearly.arrived());
  EXPECT_NEAR(nearly.lateness, 0.05, 1e-9);
  EXPECT_EQ(transition.locate(2, megahertz(2000), megahertz(2010)).lateness, 0);
  EXPECT_FALSE(transition.locate(2, megahertz(2000), megahertz(2800)).arrived()) << "the cap is ignored";
}

TEST(UncoreLag, WaitsForARiseAndAsLongAsTheCoresWereLate) {
  UncoreLag lag;
  EXPECT_TRUE(lag.arrived(first_uncore_step, true));
  EXPECT_FALSE(lag.arrived(0, true));
  EXPECT_TRUE(lag.arrived(0, true));
  for (const bool cores_arrived : {false, false, true}) EXPECT_TRUE(lag.arrived(2, cores_arrived));
  for (const bool arrived : {false, false, true}) EXPECT_EQ(lag.arrived(first_uncore_step, true), arrived);
}

}  // namespace
}  // namespace ecos::budget
