#include "ecos/counters/perf/perf_source.hpp"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/prctl.h>

#include "ecos/base/time.hpp"
#include "support.hpp"

namespace ecos {
namespace {

/// Reads, works on this CPU until the steady clock has moved, and reads again.
ThreadSample count_some_work(CounterSource& source, Cpu cpu) {
  std::vector<ThreadSample> threads(cpu + 1);
  source.read(threads, Seconds(1), {});
  const SteadyTime start = steady_now();
  while (steady_now() < after(start, Seconds(0.05))) {
  }
  EXPECT_FALSE(source.read(threads, steady_now() - start, {}));
  return threads[cpu];
}

TEST(PerfSource, CountsSoftwareEventsThroughTheRealSystemCall) {
  const PerfEvent clock{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK};
  const PerfEvent never{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY};
  const PerfEvent unknown{PERF_TYPE_SOFTWARE, 9999};
  const auto source = PerfSource::open({0}, {clock, clock, never, unknown, clock, megahertz(1000)});
  if (!source && error_of(source).find("not permitted") != std::string::npos) GTEST_SKIP() << "needs root";
  ASSERT_TRUE(source) << error_of(source);
  const ThreadSample thread = count_some_work(**source, 0);
  EXPECT_TRUE(thread.valid);
  EXPECT_GT(thread.cycles, 4e7) << "the software clock counts nanoseconds";
  EXPECT_NEAR(thread.clock().si(), 1e9, 2e8);
  EXPECT_EQ(thread.stall_cycles, 0);
  EXPECT_EQ(thread.misses, 0) << "an optional event that does not open is left out";
}

class PerfFlops : public testing::Test {
 protected:
  static constexpr PerfEvent clock{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK};

  void SetUp() override {
    if (const Result<> permitted = PerfSource::check(0, {.stalls = clock}); !permitted)
      GTEST_SKIP() << error_of(permitted);
  }
  static std::unique_ptr<CounterSource> open_with(std::vector<PerfEvent> flops) {
    return PerfSource::open({0}, {clock, clock, clock, clock, clock, megahertz(1000), std::move(flops)}).value();
  }
};

TEST_F(PerfFlops, AreTheSumOfTheirEvents) {
  const auto source = open_with({clock, clock});
  const ThreadSample thread = count_some_work(*source, 0);
  EXPECT_TRUE(source->counts_flops());
  EXPECT_NEAR(thread.flops / thread.cycles, 2, 0.4);
}

TEST_F(PerfFlops, AreLeftOutWholeIfOneEventFails) {
  const auto source = open_with({clock, {PERF_TYPE_SOFTWARE, 9999}});
  const ThreadSample thread = count_some_work(*source, 0);
  EXPECT_FALSE(source->counts_flops());
  EXPECT_EQ(thread.flops, 0);
  EXPECT_GT(thread.misses, 0);
}

TEST_F(PerfFlops, GiveWayWhenTheGroupDoesNotRunAndReturnLater) {
  const auto source = open_with({clock});
  std::vector<ThreadSample> threads(1);
  count_some_work(*source, 0);
  ::prctl(PR_TASK_PERF_EVENTS_DISABLE);
  source->read(threads, Seconds(1), {});
  EXPECT_TRUE(source->read(threads, Seconds(1), {}));
  ::prctl(PR_TASK_PERF_EVENTS_ENABLE);
  const ThreadSample meanwhile = count_some_work(*source, 0);
  EXPECT_TRUE(meanwhile.valid);
  EXPECT_EQ(meanwhile.flops, 0);

  for (int sample = 0; sample < 1000 && !source->counts_flops(); ++sample) source->read(threads, Seconds(1), {});
  EXPECT_FALSE(source->read(threads, Seconds(1), {})) << "their return costs no sample";
  const ThreadSample later = count_some_work(*source, 0);
  EXPECT_NEAR(later.flops / later.cycles, 1, 0.2);
}

TEST(PerfSource, CountsHardwareEventsWhereTheMachineHasThem) {
  const CpuIdentity identity = read_cpu_identity();
  const auto events = events_for(identity, {});
  if (!events) GTEST_SKIP() << "no stall event for this CPU";
  const auto cpu = static_cast<Cpu>(::sched_getcpu());
  const auto source = PerfSource::open({cpu}, perf_events_for(identity, *events));
  if (!source) GTEST_SKIP() << error_of(source);
  const ThreadSample thread = count_some_work(**source, cpu);
  EXPECT_GT(thread.instructions, 0);
  EXPECT_LE(thread.stall_cycles, thread.cycles);
}

TEST(PerfSource, DistrustsAMultiplexedDeadOrBrokenGroup) {
  const GroupReading before{4, 1000, 1000};
  EXPECT_TRUE(counted_throughout(before, {4, 2000, 2000}));
  EXPECT_FALSE(counted_throughout(before, {4, 2000, 1500}));
  EXPECT_FALSE(counted_throughout(before, {4, 2000, 1000}));
  EXPECT_FALSE(counted_throughout(before, {4, 1000, 1000}));
  EXPECT_FALSE(counted_throughout(before, {1, 2000, 2000})) << "a CPU that was offline leaves the leader alone";
}

}  // namespace
}  // namespace ecos
