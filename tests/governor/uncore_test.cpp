#include "modelled.hpp"

namespace ecos {
namespace {

/// Of one job on all CPUs, against the same node at full speed.
struct Gain {
  double saving = 0;
  double slowdown = 0;
};

Gain run_alone(const sim::Machine& machine, const std::string& workload, int samples, bool uncore = true) {
  ModelRig uncapped(machine);
  uncapped.start(workload, uncapped.all(), {.hold = Reason::job_off});
  ModelRig rig(machine, {.interval = Seconds(0.1)}, uncore);
  const int job = rig.start(workload, rig.all());
  const double power = mean_of(rig.run(samples)) / uncapped.run(1).back();
  return {1 - power * (1 + rig.slowdown(job)), rig.slowdown(job)};
}

TEST(UncoreKnob, SavesOnComputeBoundWorkWhereTheCoreClockCannot) {
  const sim::Machine machine = *sim::load_machine("icelake");
  EXPECT_NEAR(run_alone(machine, "compute", 300, false).saving, 0, 1e-3);
  const Gain gain = run_alone(machine, "compute", 300);
  EXPECT_GT(gain.saving, 0.08);
  EXPECT_LT(gain.slowdown, 0.03);
}

TEST(UncoreKnob, OneBudgetServesBothKnobsAlsoWhereTheirSavingsOverlap) {
  sim::Machine machine = *sim::load_machine("icelake");
  for (const bool overlap : {false, true}) {
    if (overlap) machine.uncore->below_nominal = megahertz(1800);
    for (const char* workload : {"bandwidth", "latency"}) {
      const Gain gain = run_alone(machine, workload, 1000);
      EXPECT_LT(gain.slowdown, 0.033) << workload << overlap;
      EXPECT_GT(gain.saving, run_alone(machine, workload, 1000, false).saving - 0.005) << workload << overlap;
    }
  }
}

TEST(UncoreKnob, ACliffBetweenTwoStepsDoesNotCostTheBudget) {
  sim::Machine machine = *sim::load_machine("icelake");
  for (const double knee : {2200, 1900, 1500}) {
    machine.uncore->saturating = megahertz(knee);
    for (const int samples : {100, 600})
      EXPECT_LT(run_alone(machine, "bandwidth", samples).slowdown, 0.035) << knee << " " << samples;
  }
}

TEST(UncoreKnob, TheStrictestJobOnTheDieDecides) {
  for (const double budget : {0.0, 0.01}) {
    ModelRig rig(*sim::load_machine("icelake"));
    rig.start("compute", CpuSet::range(0, 18), {.max_slowdown = 0.2});
    const int strict = rig.start("latency", CpuSet::range(18, 18), {.max_slowdown = budget});
    rig.start("compute", CpuSet::range(36, 36), {.max_slowdown = 0.2});
    rig.run(1000);
    EXPECT_LE(rig.slowdown(strict), budget + 0.002);
    EXPECT_TRUE(rig.uncore_cap(1) || (rig.run(2), rig.uncore_cap(1))) << "the other die is its own";
  }
}

TEST(UncoreKnob, AJobThatIsOffOrHoldsGpusKeepsItAtTheBaselineEvenWhileIdle) {
  const std::vector<std::pair<Constraint, Reason>> neighbours{
      {{.hold = Reason::job_off, .job = 9}, Reason::job_off},
      {{.hold = Reason::job_monitor, .job = 9}, Reason::job_monitor},
      {{.job = 9, .gpus = true}, Reason::job_gpus}};
  for (const auto& [neighbour, reason] : neighbours) {
    ModelRig rig(*sim::load_machine("icelake"));
    rig.start("compute", CpuSet::range(1, 71));
    rig.loop.constraints()[0] = neighbour;
    for (int i = 0; i < 100; ++i) ASSERT_FALSE((rig.run(1), rig.uncore_cap(0)));
    EXPECT_EQ(rig.loop.decision().reasons[72], reason);
  }
}

TEST(UncoreKnob, ItsCapGoesWithTheCounters) {
  ModelRig rig(*sim::load_machine("icelake"));
  rig.start("compute", rig.all());
  for (int i = 0; i < 100 && !rig.uncore_cap(0); ++i) rig.run(1);
  ASSERT_TRUE(rig.uncore_cap(0));
  rig.run(1, [](Sample& sample) { sample.threads[3].valid = false; });
  EXPECT_FALSE(rig.uncore_cap(0));
}

}  // namespace
}  // namespace ecos
