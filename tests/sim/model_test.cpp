#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/model/shipped.hpp"
#include "support.hpp"

namespace ecos::sim {
namespace {

JobProgress run(const std::string& workload, std::size_t threads, Frequency limit) {
  NodeModel model(*load_machine("haswell"));
  for (const Cpu cpu : model.topology().cpus()) model.set_limit(cpu, limit);
  const int job = model.start(*load_workload(workload), CpuSet::range(0, threads), Seconds(20));
  model.advance_to(Seconds(1000));
  return model.progress(job);
}

double bandwidth(std::size_t threads) {
  const Machine machine = *load_machine("haswell");
  const Workload workload = *load_workload("bandwidth");
  const std::vector<ThreadLoad> loads(threads, {workload.phases.data(), machine.clocks.max});
  return solve(machine, loads).threads[0].misses * 64 * static_cast<double>(threads);
}

TEST(Model, EverythingShippedLoads) {
  for (const std::string& name : shipped_names(Shipped::machine)) EXPECT_EQ(error_of(load_machine(name)), "(no error)");
  for (const std::string& name : shipped_names(Shipped::workload))
    EXPECT_EQ(error_of(load_workload(name)), "(no error)");
  EXPECT_THAT(error_of(load_machine("haswel")), testing::HasSubstr("haswell, icelake"));
}

TEST(Model, HaswellSaturatesAtSixThreads) {
  EXPECT_NEAR(bandwidth(3) / bandwidth(1), 3, 0.05);
  EXPECT_GT(bandwidth(6), 0.9 * bandwidth(14));
}

TEST(Model, AnUncappedJobTakesItsOwnLengthThroughAllPhases) {
  EXPECT_NEAR(run("phases", 28, megahertz(2600)).elapsed.count(), 20, 1e-6);
}

TEST(Model, EachKindOfWorkFeelsACapInItsOwnWay) {
  const auto slowdown = [](const std::string& workload, std::size_t threads) {
    return run(workload, threads, megahertz(1300)).elapsed.count() / 20 - 1;
  };
  EXPECT_NEAR(slowdown("compute", 28), 1, 0.02);
  EXPECT_LT(slowdown("bandwidth", 28), 0.01);
  EXPECT_GT(slowdown("bandwidth", 2), 0.3);
  EXPECT_NEAR(slowdown("latency", 28), 0.23, 0.02);
  EXPECT_NEAR(slowdown("communication", 28), 0.27, 0.02);
}

TEST(Model, TheClockFollowsEachLimitAfterTheLag) {
  Machine machine = *load_machine("haswell");
  machine.clocks.lag = Seconds(0.25);
  NodeModel model(machine);
  model.start(*load_workload("compute"), {0}, std::nullopt);
  model.set_limit(0, megahertz(1200));
  model.advance_to(Seconds(0.2));
  EXPECT_EQ(model.clock(0), megahertz(2600));
  model.set_limit(0, megahertz(2600));
  model.advance_to(Seconds(1));
  EXPECT_NEAR(model.totals(0).cycles, 0.8 * 2.6e9 + 0.2 * 1.2e9, 1);
}

TEST(Model, TurboFallsWithTheBusyCoresOfASocket) {
  NodeModel model(*load_machine("skylake"));
  const auto clock_with = [&](std::size_t cores) {
    const int job = model.start(*load_workload("compute"), CpuSet::range(0, cores), std::nullopt);
    const Frequency clock = model.clock(0);
    model.remove(job);
    return in_kilohertz(clock) / 1000;
  };
  EXPECT_EQ(clock_with(2), 3700);
  EXPECT_EQ(clock_with(11), 3400);
  EXPECT_EQ(clock_with(20), 3100);
  EXPECT_EQ(clock_with(40), 3100);
}

TEST(Model, ACapAboveTheTurboClockDoesNothing) {
  const auto seconds = [](double mhz) {
    NodeModel model(*load_machine("skylake"));
    for (const Cpu cpu : model.topology().cpus()) model.set_limit(cpu, megahertz(mhz));
    const int job = model.start(*parse_workload("phases: [{cpi: 1}]", "w"), CpuSet::range(0, 11), Seconds(1));
    model.advance_to(Seconds(9));
    return model.progress(job).elapsed.count();
  };
  EXPECT_NEAR(seconds(3400), 1, 1e-9);
  EXPECT_NEAR(seconds(1700), 2, 1e-9);
}

TEST(Model, ATraceLoopsAlongTheProgramsOwnProgress) {
  const TempTree tree({{"rates.csv", "interval_s,instructions\n1,100\n1,300\n"},
                       {"w.yaml",
                        "phases: [{length: 1s, cpi: 1, flops_per_instruction: 2}]\n"
                        "trace: {file: rates.csv, step: 500ms}\n"}});
  NodeModel model(*load_machine("haswell"));
  model.set_limit(0, megahertz(1300));
  const int job = model.start(load_workload(tree.path("w.yaml")).value(), {0}, Seconds(3));
  // At half the clock, a step takes a second.
  for (const double factor : {0.5, 1.5, 0.5, 1.5}) {
    const Activity before = model.totals(0);
    model.advance_to(model.time() + Seconds(1));
    EXPECT_NEAR(model.totals(0).instructions - before.instructions, factor * 1.3e9, 10);
    EXPECT_NEAR(model.totals(0).flops - before.flops, factor * 2.6e9, 10);
  }
  model.advance_to(Seconds(10));
  EXPECT_NEAR(model.progress(job).elapsed.count(), 6, 1e-6);
}

TEST(Model, AnErrorInATraceNamesBothFiles) {
  const TempTree tree(
      {{"rates.csv", "interval_s,instructions\n1,x\n"}, {"w.yaml", "phases: [{cpi: 1}]\ntrace: {file: rates.csv}\n"}});
  EXPECT_THAT(error_of(load_workload(tree.path("w.yaml"))),
              testing::ContainsRegex("w.yaml:2: trace.file: .*rates.csv:2: instructions"));
}

}  // namespace
}  // namespace ecos::sim
