#include <random>

#include "modelled.hpp"

namespace ecos {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Ge;
using testing::Le;

constexpr int settling = 12;

auto within_band(double limit) { return AllOf(Ge(limit * 0.95), Le(limit * 1.02)); }

void blind(Sample& sample) { std::ranges::fill(sample.threads, ThreadSample{}); }

/// The power at full speed, and at the lowest clocks.
std::pair<double, double> power_range(const sim::Machine& machine, const std::string& workload, bool uncore = true) {
  ModelRig rig(machine, {}, uncore);
  rig.start(workload, rig.all(), {.hold = Reason::job_off});
  const double full = rig.run(2).back();
  rig.loop.set_power_limit(watts(1));
  return {full, rig.run(30).back()};
}

TEST(PowerLimit, HoldsEveryMachineAndWorkloadInItsBandWithOrWithoutCounters) {
  for (const char* name : {"haswell", "skylake", "icelake", "rome"}) {
    const sim::Machine machine = *sim::load_machine(name);
    for (const char* workload : {"compute", "bandwidth"}) {
      const auto [full, least] = power_range(machine, workload);
      for (const double share : {0.15, 0.5, 0.85}) {
        for (const bool counted : {true, false}) {
          SCOPED_TRACE(fmt::format("{} {} {} {}", name, workload, share, counted));
          ModelRig rig(machine, {.interval = Seconds(0.1), .tick_share = 0.1});
          rig.start(workload, rig.all(), {.hold = Reason::job_off});
          const double limit = least + share * (full - least);
          rig.loop.set_power_limit(watts(limit));
          const auto disturb = counted ? nullptr : blind;
          rig.run(counted ? settling : 2 * settling, disturb);
          const std::vector<double> powers = rig.run(40, disturb);
          EXPECT_THAT(mean_of(powers), within_band(limit));
          EXPECT_THAT(powers, Each(AllOf(Ge(limit * 0.92), Le(limit * 1.04))));
          EXPECT_EQ(rig.loop.decision().power_limit.grip, LimitGrip::binding);
        }
      }
    }
  }
}

TEST(PowerLimit, FollowsAChangeOfLoadWithoutSwinging) {
  const sim::Machine machine = *sim::load_machine("icelake");
  const double limit = 0.8 * power_range(machine, "bandwidth").first;
  for (const double delay : {0.0, 0.5, 2.0}) {
    ModelRig rig(machine, {.interval = Seconds(0.1), .cap_delay = delay});
    rig.loop.set_power_limit(watts(limit));
    for (const char* workload : {"compute", "bandwidth", "compute"}) {
      SCOPED_TRACE(fmt::format("{} {}", delay, workload));
      const int job = rig.start(workload, rig.all(), {.hold = Reason::job_off});
      rig.run(delay > 1 ? 2 * settling : settling);
      EXPECT_THAT(rig.run(50), Each(within_band(limit)));
      rig.node.model().remove(job);
    }
    rig.run(3 * settling);
    EXPECT_EQ(rig.loop.decision().power_limit.grip, LimitGrip::slack);
    EXPECT_THAT(rig.loop.decision().caps, Each(std::nullopt));
  }
}

TEST(PowerLimit, HoldsBesideTheBudgetPolicyAndThroughNoise) {
  const sim::Machine machine = *sim::load_machine("icelake");
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat.
  const auto noise = [&](Sample& sample) {
    for (auto& power : sample.socket_power) power = *power * std::normal_distribution<>(1, 0.02)(random);
  };
  for (const char* workload : {"compute", "bandwidth", "ranks", "phases"}) {
    for (const double share : {0.7, 0.9, 0.97}) {
      SCOPED_TRACE(fmt::format("{} {}", workload, share));
      ModelRig rig(machine);
      const double limit = share * power_range(machine, workload).first;
      rig.start(workload, rig.all());
      rig.loop.set_power_limit(watts(limit));
      rig.run(settling, noise);
      const std::vector<double> powers = rig.run(400, noise);
      for (std::size_t i = 0; i < powers.size(); i += 20)
        EXPECT_LE(mean_of(std::span(powers).subspan(i, 20)), limit * 1.02) << i;
    }
  }
}

TEST(PowerLimit, TakesFirstFromTheWorkThatLosesLeast) {
  ModelRig rig(*sim::load_machine("haswell"));
  const int compute = rig.start("compute", rig.node.topology().cpus_of(0), {.hold = Reason::job_off});
  const int memory = rig.start("bandwidth", rig.node.topology().cpus_of(1), {.hold = Reason::job_off});
  const double limit = 0.94 * rig.run(2).back();
  rig.loop.set_power_limit(watts(limit));
  rig.run(settling);
  EXPECT_THAT(mean_of(rig.run(200)), within_band(limit));
  EXPECT_LT(rig.slowdown(compute), 0.005);
  EXPECT_LT(rig.slowdown(memory), 0.03);
  EXPECT_EQ(rig.loop.decision().reasons.front(), Reason::job_off);
  EXPECT_EQ(rig.loop.decision().reasons.back(), Reason::power_limit);
}

TEST(PowerLimit, DoesNotGiveBackWhatThePolicyTookForNothing) {
  ModelRig rig(*sim::load_machine("skylake"), {.interval = Seconds(0.1)}, false);
  rig.start("compute", rig.node.topology().cpus_of(0));
  rig.start("bandwidth", rig.node.topology().cpus_of(1));
  rig.run(300);
  while (!rig.loop.decision().caps.back()) rig.run(1);
  const Frequency chosen = rig.loop.decision().caps.back().value_or(Frequency());
  const double limit = 0.95 * mean_of(rig.run(1));
  rig.loop.set_power_limit(watts(limit));
  rig.run(settling);
  EXPECT_THAT(mean_of(rig.run(100)), within_band(limit));
  EXPECT_THAT(rig.loop.decision().caps.back(), testing::Optional(Le(chosen)));
}

TEST(PowerLimit, TellsOfALimitBelowTheFloorAndOfALostMeter) {
  ModelRig rig(*sim::load_machine("skylake"));
  rig.start("compute", rig.all(), {.hold = Reason::job_off});
  const double full = rig.run(2).back();
  rig.loop.set_power_limit(watts(20));
  rig.run(2 * settling);
  EXPECT_EQ(rig.loop.decision().power_limit.grip, LimitGrip::unreachable);

  rig.loop.set_power_limit(watts(0.85 * full));
  rig.run(settling);
  EXPECT_THAT(rig.run(10), Each(within_band(0.85 * full))) << "the floor has not wound it up";

  const auto no_meter = [](Sample& sample) { sample.socket_power[1].reset(); };
  EXPECT_THAT(rig.run(5, no_meter), Each(within_band(0.85 * full)));
  rig.run(20, no_meter);
  EXPECT_EQ(rig.loop.decision().power_limit.grip, LimitGrip::no_meter);
  EXPECT_THAT(rig.loop.decision().caps, Each(std::nullopt));
}

TEST(PowerLimit, CountsWhatALaggingNodeMeterShows) {
  const sim::Machine machine = *sim::load_machine("icelake");
  const double limit = 0.8 * power_range(machine, "compute").first + 120;
  for (const bool sockets : {true, false}) {
    ModelRig rig(machine);
    rig.start("compute", rig.all(), {.hold = Reason::job_off});
    rig.loop.set_power_limit(watts(limit));
    std::deque<Power> past;
    const auto meter = [&](Sample& sample) {
      past.push_back(*sample.socket_power[0] + *sample.socket_power[1] + watts(120));
      if (past.size() > 4) past.pop_front();
      sample.node_power = past.front();
      if (!sockets) std::ranges::fill(sample.socket_power, std::nullopt);
    };
    rig.run(4 * settling, meter);
    for (const double power : rig.run(100, meter)) ASSERT_THAT(power + 120, within_band(limit)) << sockets;
  }
}

}  // namespace
}  // namespace ecos
