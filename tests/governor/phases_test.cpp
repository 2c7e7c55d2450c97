#include <random>

#include "ecos/governor/phases/job_phases.hpp"
#include "ecos/governor/phases/steadiness.hpp"
#include "support.hpp"

namespace ecos::budget {
namespace {

ThreadSample kernel_counts(double instructions, double misses_per_1000, double stalls) {
  return {true, 2.8e9, 2.8e9 * stalls, instructions, instructions * misses_per_1000 / 1000, Seconds(1)};
}

/// A job whose threads are shown one window at full speed after another.
class Grouping {
 public:
  explicit Grouping(std::size_t threads) : views_(threads) {
    for (const ThreadView& view : views_) members_.push_back({&view, &ladder_});
    phases.set_members(members_);
  }

  bool show(const std::function<ThreadSample(std::size_t)>& counts) {
    pool_.start_sample();
    for (Phase* phase : phases.all()) pool_.use(*phase);
    phases.start_window();
    for (std::size_t i = 0; i < members_.size(); ++i) members_[i].counts = counts(i);
    UncoreLag lag;
    phases.end_window(lag);
    return phases.regroup({.job = 1}, pool_);
  }
  const Phase* phase_of(std::size_t thread) const { return members_[thread].phase; }

  JobPhases phases;

 private:
  Ladder ladder_{{{0}, megahertz(2800), {megahertz(2000)}}};
  std::vector<ThreadView> views_;
  std::vector<Member> members_;
  PhasePool pool_{16};
};

TEST(Phases, GroupLikeThreadsAndRecallAKernelAtAnotherRate) {
  Grouping job(4);
  job.show([](std::size_t i) { return i < 3 ? kernel_counts(1e9 + 1e7 * i, 50, 0.8) : kernel_counts(5e9, 0.1, 0.02); });
  ASSERT_EQ(job.phases.all().size(), 2U);
  const Phase* streaming = job.phase_of(0);
  EXPECT_EQ(job.phase_of(2), streaming);

  EXPECT_TRUE(job.show([](std::size_t) { return kernel_counts(5e9, 0.1, 0.02); }));
  EXPECT_EQ(job.phases.all().size(), 1U);
  EXPECT_TRUE(job.show([](std::size_t) { return kernel_counts(7e8, 50, 0.8); }));
  EXPECT_EQ(job.phase_of(3), streaming);
  EXPECT_FALSE(job.show([](std::size_t) { return kernel_counts(1.2e9, 50, 0.8); }));
}

TEST(Phases, KeepTheLargestWhenThereAreTooMany) {
  Grouping job(12);
  job.show([](std::size_t i) { return kernel_counts(1e8 * std::pow(1.5, std::min<double>(i, 8)), 50, 0.8); });
  EXPECT_EQ(job.phases.all().size(), tuning::most_phases_at_once);
  EXPECT_NE(job.phase_of(11), nullptr);
}

TEST(Deviation, FindsAThreadThatSuffersMoreThanItsPhase) {
  for (const double extra : {0.0, 0.05}) {
    std::mt19937_64 random(static_cast<std::uint64_t>(extra * 100));
    Deviation deviation;
    for (int window = 0; window < 600; ++window) {
      const double depth = window % 16 == 0 ? 0 : 0.3;
      deviation.observe(depth, 0.08 - extra * depth + std::normal_distribution<>(0, 0.01)(random));
    }
    EXPECT_NEAR(deviation.extra_loss(3), extra, 0.015);
  }
}

TEST(Deviation, ALargeShortfallCountsAtOnce) {
  Deviation deviation;
  deviation.observe(0, 0.01);
  deviation.observe(0.2, -0.17);
  EXPECT_NEAR(deviation.extra_loss(3), 0.9, 1e-9);
}

TEST(Steadiness, ARateThatKeepsJumpingIsUnsteadyUntilItCalmsDown) {
  Steadiness steadiness;
  const auto run = [&](int samples, int period) {
    for (int i = 0; i < samples; ++i)
      steadiness.observe(
          Signature::of(kernel_counts(i / period % 2 == 0 ? 1e9 : 1.4e9, 50, 0.8), Measure::instructions));
    return steadiness.steady();
  };
  EXPECT_TRUE(run(200, 25));
  EXPECT_FALSE(run(100, 1));
  EXPECT_TRUE(run(200, 25));
}

}  // namespace
}  // namespace ecos::budget
