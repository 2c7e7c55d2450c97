#include "ecos/sim/model/closed_loop.hpp"
#include "ecos/sim/model/shipped.hpp"
#include "support.hpp"

namespace ecos::sim {
namespace {

JobProgress run(const std::string& workload, std::size_t threads, Frequency limit) {
  NodeModel model(*load_machine("haswell"));
  for (const Cpu cpu : model.topology().cpus()) model.set_limit(cpu, limit);
  return run_to_end(model, model.start(*load_workload(workload), CpuSet::range(0, threads), Seconds(20)), nullptr,
                    Seconds(1));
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

}  // namespace
}  // namespace ecos::sim
