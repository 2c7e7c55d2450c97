#include "ecos/sim/model/modelled_node.hpp"
#include "ecos/sim/model/shipped.hpp"
#include "support.hpp"

namespace ecos::sim {
namespace {

/// A streaming program on a node whose ticks take up to `tick_share` of each interval.
class DisturbedNode {
 public:
  DisturbedNode(double tick_share, std::uint64_t seed)
      : loop_(node_, {.tick_share = tick_share, .seed = seed}, GovernorSettings()) {
    model_.start(*load_workload("bandwidth"), model_.topology().cpus(), std::nullopt);
  }

  /// This time, the counters of the CPUs in `unread` fail, and the power is off by the share `meter_error`.
  void tick(const CpuSet& unread = {}, double meter_error = 0) {
    loop_.tick([&](Sample& sample) {
      for (const Cpu cpu : unread) sample.threads[cpu].valid = false;
      for (std::optional<Power>& power : sample.socket_power) power = *power * (1 + meter_error);
      if (sample.index == 1) uncapped_power_ = model_.total_power();
    });
  }

  double slowdown() const { return model_.time() / work() - 1; }
  double saving() const { return 1 - model_.total_energy() / (uncapped_power_ * work()); }
  bool all_capped() const {
    return std::ranges::all_of(loop_.decision().caps, [](Cap cap) { return cap.has_value(); });
  }
  double estimated_saving() const { return loop_.estimated_saving().value_or(0); }

 private:
  Seconds work() const { return model_.total_work() / static_cast<double>(model_.topology().cpu_limit()); }

  ModelledNode node_{*load_machine("haswell")};
  NodeModel& model_ = node_.model();
  ClosedLoop loop_;
  Power uncapped_power_;
};

TEST(Budget, SavesAndKnowsHowMuchWhereCapsAreSlowToWrite) {
  for (const double slow_share : {0.0, 0.2, 0.5, 0.9}) {
    for (std::uint64_t seed = 1; seed <= 8; ++seed) {
      DisturbedNode node(slow_share, seed);
      for (int i = 0; i < 320; ++i) node.tick();
      SCOPED_TRACE(testing::Message() << "slow share " << slow_share << ", seed " << seed);
      EXPECT_LT(node.slowdown(), 0.03);
      EXPECT_GT(node.saving(), 0.25);
      EXPECT_NEAR(node.estimated_saving(), node.saving(), 0.02);
    }
  }
}

TEST(Budget, OneFalseMeterReadingDoesNotHideTheSaving) {
  for (const double error : {-0.4, -0.2, 0.2, 0.4}) {
    for (int when = 0; when < 12; ++when) {
      DisturbedNode node(0.1, 1);
      for (int i = 0; i < 200; ++i) node.tick({}, i == when ? error : 0);
      EXPECT_GT(node.saving(), 0.15) << "off by " << error << " after " << when << " samples";
    }
  }
}

TEST(Budget, LostSamplesCostLittleMoreThanThemselvesWhereCapsAreSlowToWrite) {
  DisturbedNode node(0.7, 1);
  for (int i = 1; i <= 400; ++i) node.tick(i % 20 == 0 ? CpuSet::range(0, 28) : CpuSet());
  EXPECT_GT(node.saving(), 0.22);
}

// An uncapped thread takes bandwidth from its capped neighbours, and so looks like another phase.
TEST(Budget, ThreadsThatFallOutOfTheirPhaseFindBack) {
  for (const std::size_t fallen : {1U, 3U, 7U, 12U}) {
    for (int when = 60; when < 92; when += 10) {
      DisturbedNode node(0.05, 1);
      for (int i = 0; i < when; ++i) node.tick();
      node.tick(CpuSet::range(0, fallen));
      for (int i = 0; i < 100; ++i) node.tick();
      int capped = 0;
      for (int i = 0; i < 100; ++i) {
        node.tick();
        if (node.all_capped()) ++capped;
      }
      EXPECT_GE(capped, 90) << fallen << " threads after " << when << " samples";
    }
  }
}

}  // namespace
}  // namespace ecos::sim
