#include "ecos/clocks/limit.hpp"

#include "ecos/clocks/core_clock.hpp"
#include "support.hpp"

namespace ecos {
namespace {

constexpr Frequency top = megahertz(3000);
constexpr Frequency our_cap = megahertz(2000);

Limit capped() {
  Limit limit({top, top, top});
  limit.wrote(our_cap, at_second(0));
  limit.observe(our_cap, at_second(1));
  return limit;
}

TEST(Limit, ADelayedOrRoundedReadBackIsNoRival) {
  Limit limit({top, top, top});
  limit.wrote(our_cap, at_second(0));
  limit.observe(top, at_second(0.1));
  limit.wrote(megahertz(1500), at_second(0.1));
  limit.observe(megahertz(1960), at_second(0.2));
  limit.observe(megahertz(1510), at_second(2));
  EXPECT_FALSE(limit.yielded(at_second(2)));
  EXPECT_EQ(limit.cap(), megahertz(1500));
}

TEST(Limit, YieldsToALowerLimitAndRemembersItsHiddenRequest) {
  Limit limit = capped();
  limit.observe(megahertz(1200), at_second(2));
  EXPECT_TRUE(limit.yielded(at_second(100)));
  limit.observe(our_cap, at_second(101));
  EXPECT_FALSE(limit.yielded(at_second(101)));
  EXPECT_EQ(limit.cap(), our_cap);
}

TEST(Limit, YieldsToAHigherCapUntilItGoes) {
  Limit limit = capped();
  limit.observe(megahertz(2500), at_second(2));
  EXPECT_TRUE(limit.yielded(at_second(100)));
  EXPECT_TRUE(limit.possible_caps(at_second(2)).empty());
  limit.observe(top, at_second(101));
  EXPECT_FALSE(limit.yielded(at_second(101)));
}

TEST(Limit, DoesNotFightAWriterThatResetsIt) {
  Limit limit = capped();
  limit.observe(top, at_second(2));
  EXPECT_TRUE(limit.yielded(at_second(3)));
  EXPECT_FALSE(limit.yielded(at_second(60)));
}

TEST(Limit, ACapThatStaysAfterLiftingIsStuck) {
  Limit limit = capped();
  limit.wrote(std::nullopt, at_second(2));
  limit.observe(our_cap, at_second(2.1));
  EXPECT_FALSE(limit.stuck());
  limit.observe(our_cap, at_second(3));
  EXPECT_TRUE(limit.stuck());
  limit.wrote(std::nullopt, at_second(3));
  limit.observe(top, at_second(4));
  EXPECT_FALSE(limit.stuck());
}

TEST(Limit, TheCeilingRisesWhenAThermalLimitGoes) {
  Limit limit({top, top, megahertz(1800)});
  EXPECT_EQ(limit.effective(our_cap), std::nullopt);
  limit.observe(top, at_second(1));
  EXPECT_EQ(limit.effective(our_cap), our_cap);
  EXPECT_FALSE(limit.yielded(at_second(1)));
}

TEST(Domains, JoinSiblingsAndSharedPoliciesAndKeepToTheFloor) {
  const Topology topology = Topology::uniform(1, 3, 2);
  std::vector<CpufreqPolicy> policies;
  for (const CpuSet& cpus : {CpuSet{0, 1}, {2}, {3}, {4}, {5}}) {
    policies.push_back({.cpus = cpus, .handle = cpus.front(), .bottom = megahertz(800)});
  }
  const std::vector<Frequency> baselines(policies.size(), megahertz(2014));
  const DomainLayout layout = lay_out_domains(topology, policies, baselines, megahertz(1650));
  ASSERT_EQ(layout.domains.size(), 2U);
  EXPECT_EQ(layout.domains[0].cpus.to_string(), "0-1,3-4");
  EXPECT_THAT(layout.domains[1].steps, testing::ElementsAre(megahertz(1900), megahertz(1800), megahertz(1700)));
}

}  // namespace
}  // namespace ecos
