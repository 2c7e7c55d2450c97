#include "rig.hpp"

namespace ecos {
namespace {

const GovernorSettings threshold{.policy = PolicyKind::threshold};
constexpr Frequency lowest = megahertz(1200);

TEST(Threshold, CapsOnlyTheMemoryBoundSocket) {
  Rig rig(threshold);
  rig.run({0, 1, 2, 3}, 0.8);
  rig.run({4, 5, 6, 7}, 0.1);
  const Decision& decision = rig.step();
  EXPECT_EQ(decision.caps[0], lowest);
  EXPECT_EQ(decision.reasons[0], Reason::memory_bound);
  EXPECT_EQ(decision.caps[4], std::nullopt);
  EXPECT_EQ(decision.reasons[4], Reason::compute_bound);
}

TEST(Threshold, NeedsTheSocketsMeanToo) {
  Rig rig(threshold);
  rig.run({0}, 0.8);
  rig.run({1, 2, 3}, 0.1);
  EXPECT_EQ(rig.step().reasons[0], Reason::socket_not_memory_bound);
}

TEST(Threshold, IdleThreadsDoNotDiluteTheMeanAndStayUncapped) {
  Rig rig(threshold);
  rig.run({0}, 0.8);
  EXPECT_EQ(rig.step().caps[0], lowest);
  EXPECT_EQ(rig.step().caps[1], std::nullopt);
  EXPECT_EQ(rig.step().reasons[1], Reason::idle);
}

TEST(Threshold, HasHysteresis) {
  Rig rig(threshold);
  std::vector<bool> capped;
  for (const double stalls : {0.5, 0.7, 0.5, 0.3, 0.5}) {
    rig.run({0}, stalls);
    capped.push_back(rig.step().caps[0].has_value());
  }
  EXPECT_THAT(capped, testing::ElementsAre(false, true, true, false, false));
}

TEST(Governor, TheMostDemandingThreadOfACoreDecides) {
  Rig rig(threshold, 2);
  rig.run({0, 1, 2, 3, 9}, 0.9);
  rig.run({8}, 0.1);
  const Decision& decision = rig.step();
  EXPECT_EQ(decision.caps[0], std::nullopt);
  EXPECT_EQ(decision.caps[1], lowest);
  EXPECT_EQ(decision.caps[2], lowest) << "an idle sibling demands nothing";
}

TEST(Governor, AHoldOnAnIdleSiblingKeepsTheCoreUncapped) {
  Rig rig(threshold, 2);
  rig.run({0}, 0.9);
  rig.constraints[8].hold = Reason::job_off;
  EXPECT_EQ(rig.step().reasons[0], Reason::job_off);
}

TEST(Fixed, HoldsTheStepAtOrBelowItsCapUntilTheCountersFail) {
  Rig rig({.policy = PolicyKind::fixed, .fixed_cap = megahertz(2100)});
  rig.run({0}, 0);
  EXPECT_THAT(rig.step().caps, testing::Each(megahertz(2000)));
  rig.sample.threads[0].valid = false;
  EXPECT_EQ(rig.step().caps[0], std::nullopt);
  EXPECT_EQ(rig.step().reasons[0], Reason::no_counters);
}

}  // namespace
}  // namespace ecos
