#include "ecos/sim/model/node_model.hpp"
#include "support.hpp"

namespace ecos::sim {
namespace {

std::string computing_keys() { return "cpi: 0.5, flops_per_instruction: 0.7"; }
std::string streaming_keys() {
  return "cpi: 0.45, misses_per_1000: 50, parallel_misses: 20, flops_per_instruction: 0.7";
}

/// A job of ten uncapped seconds on a Haswell node, which has 2 × 14 cores at 2.6 GHz.
struct RanksJob {
  RanksJob(const std::string& phase, const CpuSet& cpus) : id(start(phase, cpus)) {}

  int start(const std::string& phase, const CpuSet& cpus) {
    return model.start(parse_workload("phases: [{" + phase + "}]", "test").value(), cpus, Seconds(10));
  }
  RanksJob& cap(const CpuSet& cpus, double mhz) {
    for (const Cpu cpu : cpus) model.set_limit(cpu, megahertz(mhz));
    return *this;
  }
  Activity first_second(Cpu cpu) {
    model.advance_to(Seconds(1));
    return model.totals(cpu);
  }
  JobProgress finish() {
    model.advance_to(Seconds(100));
    return model.progress(id);
  }
  double seconds() { return finish().elapsed.count(); }

  NodeModel model{*load_machine("haswell")};
  int id;
};

TEST(Ranks, AnUncappedJobTakesItsLengthOnEveryMachine) {
  for (const char* name : {"haswell", "skylake", "icelake", "rome"}) {
    for (const std::size_t threads : {1, 17, 28}) {
      NodeModel model(*load_machine(name));
      const int job = model.start(*load_workload("ranks"), CpuSet::range(0, threads), Seconds(10));
      model.advance_to(Seconds(4));
      const Power power = model.total_power();
      EXPECT_NEAR(model.total_work().count(), 4 * static_cast<double>(threads), 1e-9);
      model.advance_to(Seconds(20));
      EXPECT_NEAR(model.progress(job).elapsed.count(), 10, 1e-9);
      EXPECT_NEAR(model.progress(job).energy.si(), 10 * power.si(), 1e-6);
    }
  }
}

TEST(Ranks, ALightRankPollsAtTheSpeedOfItsClock) {
  const std::string phase =
      computing_keys() + ", rank_loads: [2, 1], polling_ipc: 3, polling_flops_per_instruction: 0.01";
  RanksJob job(phase, {0, 1});
  EXPECT_NEAR(job.first_second(0).instructions, 5.2e9, 1);
  EXPECT_NEAR(job.first_second(1).work, 2.6e9, 1);
  EXPECT_NEAR(job.first_second(1).instructions, 2.6e9 + 3 * 1.3e9, 1);
  EXPECT_NEAR(job.first_second(1).flops, 0.7 * 2.6e9 + 0.01 * 3 * 1.3e9, 1);
  EXPECT_NEAR(RanksJob(phase, {0, 1}).cap({1}, 2000).first_second(1).instructions, 2.6e9 + 3 * 0.7e9, 1);
  // Polling draws a working core's power.
  EXPECT_NEAR(job.finish().energy.si(), RanksJob(computing_keys(), {0, 1}).finish().energy.si(), 1e-6);
}

TEST(Ranks, TheSlowestSetsThePaceAcrossSockets) {
  const auto seconds = [](Cpu capped, double mhz) {
    return RanksJob(computing_keys() + ", rank_loads: [1, 0.6]", {0, 14}).cap({capped}, mhz).seconds();
  };
  EXPECT_NEAR(seconds(14, 1600), 10, 1e-9);
  EXPECT_NEAR(seconds(14, 1300), 12, 1e-9);
  EXPECT_NEAR(seconds(0, 1300), 20, 1e-9);
}

TEST(Ranks, NoClockShortensTheWaitForTheNetwork) {
  const std::string phase = computing_keys() + ", rank_loads: [1, 0.5], waiting: 25%";
  EXPECT_NEAR(RanksJob(phase, {0, 1}).first_second(0).work, 0.75 * 5.2e9, 1);
  EXPECT_NEAR(RanksJob(phase, {0, 1}).cap({0, 1}, 1300).seconds(), 2 * 7.5 + 2.5, 1e-9);
}

TEST(Ranks, TheFloatingPointCountOfAJobDoesNotDependOnTheClock) {
  const auto counts = [](double mhz) {
    RanksJob job(streaming_keys() + ", rank_loads: [1, 0.5], waiting: 20%", CpuSet::range(0, 20));
    job.cap(CpuSet::range(0, 28), mhz).finish();
    return job.model.totals(15);
  };
  EXPECT_NEAR(counts(1300).flops / counts(2600).flops, 1, 1e-9);
  EXPECT_LT(counts(1300).instructions / counts(2600).instructions, 0.7);
}

TEST(Ranks, EqualOnesRunLikeFreeThreads) {
  RanksJob ranks(streaming_keys() + ", rank_loads: 1", CpuSet::range(0, 28));
  RanksJob threads(streaming_keys(), CpuSet::range(0, 28));
  EXPECT_NEAR(ranks.first_second(20).instructions / threads.first_second(20).instructions, 1, 1e-9);
  EXPECT_NEAR(ranks.first_second(20).stall_cycles / threads.first_second(20).stall_cycles, 1, 1e-9);
  EXPECT_NEAR(ranks.finish().energy / threads.finish().energy, 1, 1e-9);
}

TEST(Ranks, ThoseInALessCrowdedDomainFinishEarlyAndPoll) {
  RanksJob job(streaming_keys() + ", rank_loads: 1", CpuSet::range(0, 21));
  const Activity crowded = job.first_second(0);
  const Activity roomy = job.first_second(20);
  EXPECT_NEAR(roomy.work / crowded.work, 1, 1e-9);
  EXPECT_NEAR(crowded.instructions / crowded.work, 1, 1e-9);
  EXPECT_NEAR((roomy.instructions - roomy.work) / roomy.cycles, 0.5, 0.02);
}

TEST(Ranks, OnesThatPollLeaveTheMemoryToTheOthers) {
  RanksJob job(streaming_keys() + ", rank_loads: [1, 0.5]", CpuSet::range(0, 14));
  const double traffic = 7 * (job.first_second(0).misses + job.first_second(1).misses) * bytes_per_miss;
  EXPECT_GT(traffic, 48e9);
  EXPECT_LT(traffic, 50e9);
}

TEST(Ranks, JobsInOneDomainShareItsBandwidthAndKeepTheirOwnPaces) {
  RanksJob job(streaming_keys() + ", rank_loads: [1, 0.5]", CpuSet::range(0, 6));
  const int second = job.start(streaming_keys() + ", rank_loads: [1, 0.25], waiting: 30%", *CpuSet::parse("6-11"));
  job.start(streaming_keys(), {12, 13});
  double traffic = 0;
  for (Cpu cpu = 0; cpu < 14; ++cpu) traffic += job.first_second(cpu).misses * bytes_per_miss;
  EXPECT_NEAR(traffic / 50e9, 1, 0.05);
  EXPECT_NEAR(job.first_second(1).work / job.first_second(0).work, 0.5, 1e-9);
  EXPECT_NEAR(job.first_second(7).work / job.first_second(6).work, 0.25, 1e-9);
  EXPECT_NEAR(job.seconds(), 10, 1e-9);
  EXPECT_NEAR(job.model.progress(second).elapsed.count(), 10, 1e-9);
}

TEST(Ranks, AllWaitForADisplacedRankButNotForAnOfflineCpu) {
  RanksJob displaced(computing_keys() + ", rank_loads: 1", {0, 1});
  displaced.start(computing_keys(), {1});
  EXPECT_EQ(displaced.first_second(0).flops, 0);
  EXPECT_NEAR(displaced.first_second(0).instructions, 2.6e9, 1);
  EXPECT_NEAR(displaced.seconds(), 20, 1e-9);

  RanksJob offline(computing_keys() + ", rank_loads: 1", {0, 1});
  offline.model.set_online(1, false);
  EXPECT_NEAR(offline.seconds(), 10, 1e-9);
}

TEST(Ranks, TheHeavyRankCanChangeWithThePhase) {
  const std::string phase = computing_keys() + ", length: 1s, rank_loads: ";
  EXPECT_NEAR(RanksJob(phase + "[1, 0.5]}, {" + phase + "[0.5, 1]", {0, 1}).cap({1}, 1300).seconds(), 15, 1e-6);
}

TEST(Ranks, BadLoadsAreRefused) {
  EXPECT_THAT(error_of(parse_workload("phases: [{cpi: 1, rank_loads: []}]", "w")),
              testing::HasSubstr("w:1: phases.rank_loads: takes 1 to 64 loads"));
  EXPECT_THAT(error_of(parse_workload("phases: [{cpi: 1, rank_loads: [1, 0]}]", "w")),
              testing::HasSubstr("w:1: phases.rank_loads: \"0\""));
}

}  // namespace
}  // namespace ecos::sim
