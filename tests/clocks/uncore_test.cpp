#include "ecos/clocks/uncore.hpp"

#include "support.hpp"

namespace ecos {
namespace {

DomainLayout lay_out(const std::vector<UncoreUnit>& units) {
  std::vector<Frequency> baselines;
  std::ranges::transform(units, std::back_inserter(baselines), &UncoreUnit::max);
  return lay_out_uncore(units, baselines);
}

TEST(Uncore, ClustersOfAPackageAreOneDomainAboveTheirHighestMinimum) {
  const DomainLayout layout = lay_out({{"uncore00", {0, 1}, megahertz(800), megahertz(2200)},
                                       {"uncore01", {0, 1}, megahertz(1900), megahertz(2100)},
                                       {"uncore02", {2, 3}, megahertz(800), megahertz(1000)}});
  EXPECT_THAT(layout.limits, testing::ElementsAre(std::vector<std::size_t>{0, 1}, std::vector<std::size_t>{2}));
  EXPECT_THAT(layout.domains[0].steps, testing::ElementsAre(megahertz(2100), megahertz(2000), megahertz(1900)));
  EXPECT_THAT(layout.domains[1].steps, testing::ElementsAre(megahertz(900), megahertz(800)));
}

TEST(Uncore, APinnedUnitGetsNoCap) {
  const DomainLayout layout = lay_out({{"uncore00", {0, 1}, megahertz(2000), megahertz(2000)},
                                       {"uncore01", {0, 1}, megahertz(800), megahertz(2200)},
                                       {"uncore02", {2, 3}, megahertz(2000), megahertz(2000)}});
  EXPECT_THAT(layout.limits[0], testing::ElementsAre(1));
  EXPECT_TRUE(layout.domains[1].steps.empty());
}

}  // namespace
}  // namespace ecos
