#include <rapidcheck.h>

#include <limits>
#include <random>

#include "rig.hpp"

namespace ecos {
namespace {

CpuSet every_cpu() { return CpuSet::range(0, 8); }

/// Work of which the share `sensitivity` follows the clock, on a node whose power does.
void run(Rig& rig, const CpuSet& cpus, double sensitivity, double misses = 5e7) {
  for (const Cpu cpu : cpus) {
    const double core_time = sensitivity * (megahertz(2800) / rig.clock(cpu));
    const double time = core_time + 1 - sensitivity;
    rig.run({cpu}, 0.95 - 0.92 * core_time / time, 1e9 / time, misses / time);
  }
  rig.sample.socket_power = {watts(60 + 40 * in_gigahertz(rig.clock(0))), watts(60 + 40 * in_gigahertz(rig.clock(4)))};
}

/// The share of the samples in which CPU 0 is capped.
double settle(Rig& rig, double sensitivity, int samples) {
  double capped = 0;
  for (int i = 0; i < samples; ++i) {
    run(rig, every_cpu(), sensitivity);
    if (rig.step().caps[0]) ++capped;
  }
  return capped / samples;
}

TEST(Budget, FindsTheFloorWhereTheClockDoesNotMatter) {
  Rig rig({});
  EXPECT_GT(settle(rig, 0, 200), 0.9);
  while (rig.clock(0) == megahertz(2800)) settle(rig, 0, 1);
  EXPECT_EQ(rig.clock(0), megahertz(1200));
  EXPECT_EQ(rig.loop.decision().reasons[0], Reason::within_budget);
}

TEST(Budget, NeverProbesComputeBoundWork) {
  Rig rig({});
  EXPECT_EQ(settle(rig, 1, 200), 0);
  EXPECT_EQ(rig.step().reasons[0], Reason::compute_bound);
}

TEST(Budget, UncapsWithinTwoSamplesWhenTheWorkTurnsComputeBound) {
  for (const double misses_before : {5e7, 0.0}) {
    for (int when = 3; when < 150; ++when) {
      Rig rig({});
      for (int i = 0; i < when; ++i, rig.step()) run(rig, every_cpu(), 0.02, misses_before);
      for (int i = 0; i < 40; ++i) {
        run(rig, every_cpu(), 1, 0);
        const Cap cap = rig.step().caps[0];
        ASSERT_TRUE(i == 0 || !cap) << "after " << when << " samples, at " << i;
      }
    }
  }
}

TEST(Budget, RemembersAPhaseButNotAcrossJobs) {
  for (const bool same_job : {true, false}) {
    Rig rig({});
    settle(rig, 0, 100);
    settle(rig, 1, 50);
    for (Constraint& constraint : rig.constraints) constraint.job = same_job ? 0 : 7;
    settle(rig, 0, 1);
    const Frequency first = rig.clock(0);
    settle(rig, 0, 1);
    EXPECT_EQ(std::min(first, rig.clock(0)) == megahertz(1200), same_job);
  }
}

TEST(Budget, AZeroBudgetCapsNothingAndAJobsOwnBudgetCounts) {
  Rig rig({});
  for (Constraint& constraint : rig.constraints) constraint = {.max_slowdown = 0, .job = 1};
  EXPECT_EQ(settle(rig, 0.05, 100), 0);
}

TEST(Budget, ThePlatformsPowerCanOutweighASaving) {
  Rig bare({.max_slowdown = 0.1, .platform_power = watts(0)});
  Rig loaded({.max_slowdown = 0.1, .platform_power = watts(3000)});
  EXPECT_GT(settle(bare, 0.3, 400), 0.8);
  EXPECT_LT(settle(loaded, 0.3, 400), 0.05);
}

TEST(Budget, ClaimsNoSavingForACapThatDoesNotMoveTheClock) {
  Rig rig({});
  for (int i = 0; i < 100; ++i) {
    rig.run(every_cpu(), 0.9);
    for (ThreadSample& thread : rig.sample.threads) thread = {true, 2.8e9, 2.5e9, 1e9, 5e7, Seconds(1)};
    rig.sample.socket_power = {watts(150), watts(150)};
    EXPECT_NEAR(rig.step().effects.uncapped_energy_ratio[0].value_or(1), 1, 0.01) << i;
  }
}

TEST(Budget, AThreadThatIsReadLateIsNotTakenToIgnoreItsCap) {
  Rig rig({});
  settle(rig, 0, 100);
  for (int i = 0; i < 100; ++i) {
    run(rig, every_cpu(), 0);
    ThreadSample& late = rig.sample.threads[0];
    const double window = i % 2 == 0 ? 1.3 : 0.7;
    for (double* count : {&late.cycles, &late.stall_cycles, &late.instructions, &late.misses}) *count *= window;
    late.busy *= window;
    const double true_ratio = (60 + 40 * 2.8) / rig.sample.socket_power[0].value_or(Power()).si();
    EXPECT_NEAR(rig.step().effects.uncapped_energy_ratio[0].value_or(0), true_ratio, 0.05) << i;
  }
}

/// Work as above whose rate alternates, so that it is measured in long windows.
double settle_unsteady(Rig& rig, int samples, int idle_every = 0) {
  double capped = 0;
  for (int i = 1; i <= samples; ++i) {
    run(rig, every_cpu(), 0);
    const double pace = idle_every > 0 && i % idle_every == 0 ? 0 : 1 + 0.3 * (i % 2);
    for (ThreadSample& thread : rig.sample.threads) {
      thread.instructions *= pace;
      thread.misses *= pace;
    }
    if (rig.step().caps[0]) ++capped;
  }
  return capped / samples;
}

/// An idle node skips ticks, so this goes on until a sample is due, and what follows is seen from its start.
void idle_for(Rig& rig, int ticks) {
  std::ranges::fill(rig.sample.threads, ThreadSample{.valid = true});
  for (int i = 0; i < ticks || rig.loop.node().waited < rig.loop.decision().rest; ++i) rig.step();
}

TEST(Budget, AnUnsteadyJobSavesInSpiteOfShortPauses) {
  Rig rig({});
  EXPECT_GT(settle_unsteady(rig, 3000, 50), 0.6);
}

TEST(Budget, AnUnsteadyProgramsCapDoesNotPassToTheNext) {
  for (const int gap : {5, 200}) {
    Rig rig({});
    settle_unsteady(rig, 2000);
    while (rig.clock(0) != megahertz(1200)) settle_unsteady(rig, 2);
    idle_for(rig, gap);
    for (int i = 0; i < 20; ++i) {
      run(rig, every_cpu(), 1, 1e8);
      ASSERT_EQ(rig.step().caps[0], std::nullopt) << gap;
    }
  }
}

TEST(Budget, ASteadyProgramIsNotJudgedByTheOneBeforeIt) {
  Rig rig({});
  settle_unsteady(rig, 2000);
  idle_for(rig, 200);
  EXPECT_GT(settle(rig, 0, 100), 0.85);
}

TEST(Budget, MissedTicksUnderAnAffordableCapLeaveNoDebt) {
  Rig rig({});
  settle(rig, 0.02, 200);
  while (rig.clock(0) == megahertz(2800)) settle(rig, 0.02, 1);
  run(rig, every_cpu(), 0.02);
  rig.step([](Sample& sample) { sample.weight = 600; });
  EXPECT_GT(settle(rig, 0.02, 100), 0.9);
}

TEST(Budget, HoldsWhileTurboRises) {
  Rig rig({.max_slowdown = 0.03, .platform_power = watts(0)});
  double lost = 0;
  constexpr int samples = 4000;
  for (int i = 0; i < samples; ++i) {
    const double full_speed = 2.45 + 0.35 * std::min(i / 1000.0, 1.0);
    const double clock = std::min(in_gigahertz(rig.clock(0)), full_speed);
    const double time = 0.5 + 0.5 * 2.8 / clock;
    lost += (1 - (0.5 + 0.5 * 2.8 / full_speed) / time) / samples;
    std::ranges::fill(rig.sample.threads,
                      ThreadSample{true, clock * 1e9, clock * 5e8 / time, 1e9 / time, 5e7 / time, Seconds(1)});
    rig.sample.socket_power = {watts(40 * clock * clock), watts(40 * clock * clock)};
    rig.step();
  }
  EXPECT_NEAR(lost, 0.028, 0.007);
}

TEST(Budget, AMoveOfTurboDoesNotMakeThePastDearer) {
  Rig rig({.max_slowdown = 0.03, .platform_power = watts(0)});
  int uncapped = 0;
  int longest_uncapped = 0;
  for (int i = 0; i < 2000; ++i) {
    const double clock = std::min(in_gigahertz(rig.clock(0)), i < 800 ? 2.8 : 2.74);
    const double time = 0.85 + 0.15 * 2.8 / clock;
    std::ranges::fill(rig.sample.threads,
                      ThreadSample{true, clock * 1e9, clock * 8.5e8 / time, 1e9 / time, 5e7 / time, Seconds(1)});
    rig.sample.socket_power = {watts(40 * clock * clock), watts(40 * clock * clock)};
    uncapped = rig.step().caps[0] ? 0 : uncapped + 1;
    longest_uncapped = std::max(longest_uncapped, uncapped);
  }
  EXPECT_LT(longest_uncapped, 64);
}

TEST(Budget, ThreadsThatBeginLateAreMeasuredAtOnce) {
  Rig rig({});
  for (int i = 0; i < 200; ++i, rig.step()) run(rig, {0, 1, 2, 3}, 0);
  settle(rig, 0, 3);
  EXPECT_NE(rig.loop.decision().reasons[7], Reason::new_phase);
}

double wild_value(std::mt19937_64& random, double usual) {
  constexpr std::array<double, 9> odd{0,
                                      1,
                                      -1e9,
                                      0x1p48,
                                      1.8e19,
                                      1e-300,
                                      1e14,
                                      std::numeric_limits<double>::infinity(),
                                      std::numeric_limits<double>::quiet_NaN()};
  return random() % 2 == 0 ? odd.at(random() % odd.size()) : usual * std::exp(std::normal_distribution<>(0, 2)(random));
}

void corrupt(Sample& sample, std::mt19937_64& random) {
  ThreadSample& thread = sample.threads[random() % sample.threads.size()];
  for (double* count :
       {&thread.cycles, &thread.stall_cycles, &thread.instructions, &thread.misses, &thread.flops, &sample.weight}) {
    if (random() % 3 == 0) *count = wild_value(random, *count);
  }
  if (random() % 4 == 0) thread.busy = Seconds(wild_value(random, 1));
  if (random() % 4 == 0) sample.socket_power[0] = watts(wild_value(random, 100));
  if (random() % 4 == 0) sample.node_power = watts(wild_value(random, 400));
  if (random() % 9 == 0) sample.elapsed = Seconds(wild_value(random, 1));
  if (random() % 9 == 0) sample.index = static_cast<std::int64_t>(random() % 1'000'000'000'000);
}

TEST(Governor, WhateverTheSamplesCapsStayWithinTheirBounds) {
  ::setenv("RC_PARAMS", "seed=20260101 max_success=60", 0);
  EXPECT_TRUE(rc::check([](std::uint64_t seed, std::uint8_t policy, std::uint8_t rarity) {
    std::mt19937_64 random(seed);
    Rig rig({.policy = static_cast<PolicyKind>(policy % 4 % 3)}, 2);
    const std::vector<Frequency> steps = rig.node.domains().front().steps;
    rig.constraints[3].hold = Reason::job_off;
    for (int i = 0; i < 500; ++i) {
      run(rig, CpuSet::range(0, 16), i / (1 + rarity % 50) % 2 == 0 ? 0.02 : 0.4);
      const Decision& decision = rig.step([&](Sample& sample) {
        for (ThreadSample& thread : sample.threads) thread.flops = seed % 2 == 0 ? thread.instructions / 2 : 0;
        if (random() % (1 + rarity % 16U) == 0) corrupt(sample, random);
      });
      RC_ASSERT(!decision.caps[3].has_value());
      for (const Cap cap : decision.caps) RC_ASSERT(std::ranges::count(steps, cap.value_or(steps.front())) == 1);
      for (const double lost : decision.effects.time_lost) RC_ASSERT(lost >= 0 && lost <= 1);
      for (const auto ratio : decision.effects.uncapped_energy_ratio) RC_ASSERT(std::isfinite(ratio.value_or(1)));
    }
  }));
}

}  // namespace
}  // namespace ecos
