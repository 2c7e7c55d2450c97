#include "ecos/governor/progress/measure.hpp"
#include "ecos/governor/progress/waiting.hpp"
#include "support.hpp"

namespace ecos::budget {
namespace {

/// A second of a rank that works for `working` of it and polls for the rest at two instructions a cycle. Its 1e9
/// instructions of work take 5e8 cycles outside their stalls.
ThreadSample polling_rank(double gigahertz, double working, double work = 1) {
  const double clock = gigahertz * 1e9;
  return {.valid = true,
          .cycles = clock,
          .stall_cycles = working * clock - 5e8 * work,
          .instructions = 1e9 * work + (1 - working) * clock * 2,
          .busy = Seconds(1),
          .flops = 5e8 * work};
}

TEST(Progress, IsCountedInFlopsOnlyWhereThereAreEnough) {
  EXPECT_EQ(measure_of({.instructions = 1e9, .flops = 1e8}), Measure::flops);
  EXPECT_EQ(measure_of({.instructions = 1e9, .flops = 1e5}), Measure::instructions);
  EXPECT_EQ(measure_of({.instructions = 1e9}), Measure::instructions);
}

TEST(Waiting, IsUnknownUntilALowerClockHasBeenSeen) {
  Waiting waiting;
  waiting.observe(0, polling_rank(2.8, 0.75));
  EXPECT_FALSE(waiting.share(0).has_value());
}

TEST(Waiting, FindsTheShareOfTimeSpentPolling) {
  for (const double working : {1.0, 0.75, 0.5}) {
    Waiting waiting;
    waiting.observe(0, polling_rank(2.8, working));
    waiting.observe(3, polling_rank(2.0, working));
    EXPECT_NEAR(*waiting.useful_instructions(), 2, 1e-9);
    EXPECT_NEAR(*waiting.share(2), 1 - working, 1e-9);
  }
}

TEST(Waiting, TellsAWaitForOthersFromSlowerWork) {
  Waiting waiting;
  waiting.observe(0, polling_rank(2.8, 1));
  EXPECT_TRUE(waiting.explains(0, polling_rank(2.8, 0.9, 0.9), 0.1));
  EXPECT_FALSE(waiting.explains(0, polling_rank(2.8, 1, 0.9), 0.1));
}

}  // namespace
}  // namespace ecos::budget
