#include "modelled.hpp"

namespace ecos {
namespace {

/// The share of so many ticks in which a sample is taken.
double sampled_share(ModelRig& rig, int ticks) {
  int samples = 0;
  rig.run(ticks, [&](Sample&) { ++samples; });
  return static_cast<double>(samples) / ticks;
}

TEST(Pace, AnIdleNodeTakesEveryTenthSampleAndAJobEndsThat) {
  ModelRig rig(*sim::load_machine("icelake"));
  rig.run(110);
  EXPECT_EQ(sampled_share(rig, 100), 0.1);
  rig.start("bandwidth", rig.all());
  EXPECT_EQ(sampled_share(rig, 100), 1);
}

TEST(Pace, LongSteadyWorkTakesFewerSamplesAndKeepsItsBudget) {
  for (const auto& [workload, most] : {std::pair("compute", 0.4), std::pair("bandwidth", 0.7)}) {
    ModelRig rig(*sim::load_machine("icelake"), {.interval = Seconds(0.1)}, false);
    const int job = rig.start(workload, rig.all());
    EXPECT_EQ(sampled_share(rig, 500), 1) << workload;
    rig.run(500);
    EXPECT_LT(sampled_share(rig, 2000), most) << workload;
    EXPECT_LT(rig.slowdown(job), 0.031) << workload;
  }
}

TEST(Pace, ChangingWorkAndAPowerLimitTakeEverySample) {
  ModelRig changing(*sim::load_machine("icelake"));
  changing.start("phases", changing.all());
  EXPECT_EQ(sampled_share(changing, 1500), 1);
  ModelRig limited(*sim::load_machine("icelake"));
  limited.loop.set_power_limit(watts(5000));
  EXPECT_EQ(sampled_share(limited, 300), 1);
}

TEST(Pace, CapsStillGoWithinThreeTicksOfTheCounters) {
  for (int when = 1000; when < 1004; ++when) {
    ModelRig rig(*sim::load_machine("haswell"));
    rig.start("bandwidth", rig.all());
    rig.run(when);
    rig.run(3, [](Sample& sample) { std::ranges::fill(sample.threads, ThreadSample{}); });
    EXPECT_THAT(rig.loop.decision().caps, testing::Each(std::nullopt));
  }
}

TEST(Overhead, ComesOutOfTheBudget) {
  const auto slowdown_by_caps = [](Seconds overhead) {
    ModelRig rig(*sim::load_machine("icelake"), {.interval = Seconds(0.1)}, false);
    const int job = rig.start("latency", rig.all());
    rig.run(2000, [&](Sample& sample) { sample.overhead = overhead * sample.weight; });
    return rig.slowdown(job);
  };
  EXPECT_NEAR(slowdown_by_caps(Seconds(0)) - slowdown_by_caps(Seconds(0.001)), 0.01, 0.003);
}

}  // namespace
}  // namespace ecos
