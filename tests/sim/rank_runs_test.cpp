#include "ecos/sim/score/rank_runs.hpp"

#include "ecos/sim/score/replay.hpp"
#include "ecos/sim/score/suites/suites.hpp"
#include "support.hpp"

namespace ecos::sim {
namespace {

using testing::HasSubstr;

Result<std::vector<RankRun>> runs_from(std::string_view rows) {
  const auto curves = parse_curves(
      "curve,cores,sockets,clock_mhz,seconds,instructions,package_w\nrun,2,1,2000,10,4.5e10,100\nrun,2,1,1000,10.2,"
      "3e10,70\n",
      "");
  return parse_rank_runs("curve,clock_mhz,rank,instructions_m,fp_instructions_m\n" + std::string(rows), "r.csv",
                         *curves);
}

constexpr std::string_view two_ranks =
    "run,2000,0,10000,7000\nrun,2000,1,35000,7000\nrun,1000,0,10000,7000\nrun,1000,1,20000,7000\n";

TEST(RankRuns, TakeWhatARankRetiresBeyondTheLeastForPolling) {
  const RankRun run = runs_from(two_ranks)->front();
  ASSERT_EQ(run.ranks.size(), 2U);
  EXPECT_EQ(run.ranks[0].load, 1);
  EXPECT_NEAR(run.ranks[1].load, 0.5, 1e-9);
  EXPECT_NEAR(run.ranks[1].work.points[1].time.count(), 6.2, 1e-9);
  EXPECT_NEAR(run.ranks[1].flops_per_instruction, 0.7, 1e-9);
}

TEST(RankRuns, ReplayAsTheyWereMeasured) {
  const RankRun run = runs_from(two_ranks)->front();
  Scene scene = scene_of(run);
  EXPECT_NEAR(best_single_clock_saving(scene, 0.03), 1 - 0.7 * 1.02, 1e-9);
  scene.noise = 0;
  ReplayedNodes nodes(scene, {}, 1);
  nodes.advance(Seconds(10));
  std::array<ThreadSample, 2> counts;
  nodes.read_counters(0, counts);
  EXPECT_NEAR(counts[1].instructions, 3.5e10, 1);
  EXPECT_NEAR(counts[1].flops, 7e9, 1);
}

TEST(RankRuns, ErrorsNameThePlaceAndTheRemedy) {
  EXPECT_THAT(error_of(runs_from("other,2000,0,1,1\n")), HasSubstr("r.csv:2: no curve is named \"other\""));
  EXPECT_THAT(error_of(runs_from("run,1500,0,1,1\n")), HasSubstr("r.csv:2: the curve \"run\" has no row for 1.50 GHz"));
  EXPECT_THAT(error_of(runs_from("run,2000,0,1,1\nrun,2000,0,1,1\n")), HasSubstr("r.csv:3: rank 0"));
  EXPECT_THAT(error_of(runs_from("run,2000,0,1,1\n")), HasSubstr("rank 0 of \"run\" has no row for 1.00 GHz"));
  EXPECT_THAT(error_of(runs_from("run,2000,5000,1,1\n")),
              HasSubstr("r.csv:2: rank: \"5000\" is not a number from 0 to 1023"));
  EXPECT_THAT(error_of(runs_from("")), HasSubstr("no rows"));
}

}  // namespace
}  // namespace ecos::sim
