#include "ecos/ecosd/books/disclosure.hpp"
#include "ecos/ecosd/books/free_energy.hpp"
#include "support.hpp"

namespace ecos {
namespace {

Usage usage_of(Seconds elapsed, const std::map<EnergyDomain, double>& energy) {
  Usage usage;
  usage.elapsed = elapsed;
  for (const auto& [domain, amount] : energy) usage.energy[domain] = joules(amount);
  return usage;
}

TEST(Disclosure, GivesAUserOneExactFigureInARefresh) {
  Job job{.facts = {.uid = 1000}, .usage = usage_of(Seconds(20), {{EnergyDomain::package, 2000}})};
  Disclosure disclosure;
  const auto told_at = [&](double second) {
    disclosure.disclose(job, {}, Seconds(10), at_second(second));
    return job.latest_public();
  };
  EXPECT_EQ(told_at(0).total(), joules(2000));
  job.usage = usage_of(Seconds(25), {{EnergyDomain::package, 9999}});
  EXPECT_EQ(told_at(5).total(), joules(2500));
  EXPECT_EQ(told_at(6).extrapolated, Seconds(5));
  EXPECT_EQ(told_at(10).total(), joules(9999));
}

TEST(Usage, AddsTheGpusOnlyToScopesThatLackThem) {
  using enum EnergyDomain;
  const auto total = [](const std::map<EnergyDomain, double>& energy) {
    const Usage usage = usage_of(Seconds(1), energy);
    return fmt::format("{} {}", usage.scope(), usage.total().value_or(Energy()).si());
  };
  EXPECT_EQ(total({{package, 100}, {dram, 10}, {gpu, 300}}), "package+dram+gpu 410");
  EXPECT_EQ(total({{package, 100}, {gpu, 300}, {node, 500}}), "node 500");
  EXPECT_EQ(total({{psys, 500}, {gpu, 300}}), "psys 500");
  EXPECT_EQ(total({{gpu, 300}}), "gpu 300");
}

TEST(FreeEnergy, GivesALateJobItsPartOfAWeekOnce) {
  FreeEnergy free;
  Parts minute{std::vector<Amounts>(2)};
  constexpr int minutes = 7 * 24 * 60;
  constexpr int busy_from = 3000;
  for (int i = 0; i < minutes; ++i) {
    minute.cpus[0][EnergyDomain::package] = joules(60);
    minute.cpus[1][EnergyDomain::package] = joules(i < busy_from ? 0 : 600);
    free.add(std::chrono::minutes(i), std::chrono::minutes(i + 1), minute);
  }
  const Seconds start = std::chrono::minutes(busy_from);
  EXPECT_TRUE(free.reaches(start));
  EXPECT_FALSE(free.reaches(Seconds(-1)));
  const double whole = 600.0 * (minutes - busy_from);
  EXPECT_NEAR(free.take(start, {1}, {}, 1)[EnergyDomain::package].si(), whole, whole * 0.02);
  EXPECT_LT(free.take(start, {1}, {}, 1)[EnergyDomain::package].si(), whole * 0.02);
  EXPECT_NEAR(free.take(Seconds(0), {0}, {}, 0.5)[EnergyDomain::package].si(), 30.0 * minutes, 1);
}

}  // namespace
}  // namespace ecos
