#include "ecos/ecosd/service/ticker.hpp"

#include "support.hpp"

namespace ecos {
namespace {

WallTime wall(std::int64_t milliseconds) { return WallTime(std::chrono::milliseconds(milliseconds)); }

double wait_of(const Tick& tick) { return Seconds(tick.due - at_second(0)).count(); }

TEST(Ticker, NodesThatStartApartTickTogether) {
  const Tick early = next_tick(Seconds(0.25), wall(1'000'010), at_second(0), at_second(-1));
  const Tick late = next_tick(Seconds(0.25), wall(1'000'200), at_second(0), at_second(-1));
  EXPECT_EQ(early.index, 4001);
  EXPECT_EQ(late.index, 4001);
  EXPECT_NEAR(wait_of(early), 0.24, 1e-6);
  EXPECT_NEAR(wait_of(late), 0.05, 1e-6);
}

TEST(Ticker, AStepOfTheWallClockNeitherStallsNorRushesTheLoop) {
  for (const std::int64_t now : {5'999, 1'000'000, 999'999'400}) {
    const double wait = wait_of(next_tick(Seconds(1), wall(now), at_second(0), at_second(0)));
    EXPECT_GE(wait, 0.5);
    EXPECT_LE(wait, 1.5);
  }
}

}  // namespace
}  // namespace ecos
