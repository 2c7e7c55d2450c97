#include <random>

#include "ecos/sim/model/closed_loop.hpp"
#include "ecos/sim/model/shipped.hpp"
#include "support.hpp"

namespace ecos::sim {
namespace {

/// A governed node on which reading the counters and writing the caps take a good part of each interval, as they do
/// with many cores, a short interval or a slow firmware. The meters are read first, so their windows are shifted.
class DisturbedNode {
 public:
  DisturbedNode(double slow_share, std::uint64_t seed) : slow_share_(slow_share), random_(seed) {
    sample_.threads.resize(counted_.size());
    sample_.socket_power.resize(metered_.size());
    model_.start(*load_workload("bandwidth"), model_.topology().cpus(), std::nullopt);
  }

  /// This time, the counters of the CPUs in `unread` fail, and the power is off by the share `meter_error`.
  void tick(const CpuSet& unread = {}, double meter_error = 0) {
    model_.advance_to(Seconds(static_cast<double>(++sample_.index)));
    for (std::size_t socket = 0; socket < metered_.size(); ++socket) {
      const Energy total = model_.energy(socket).package + model_.energy(socket).dram;
      sample_.socket_power[socket] = (total - std::exchange(metered_[socket], total)) / Seconds(1) * (1 + meter_error);
    }
    if (sample_.index == 1) uncapped_power_ = model_.total_power();
    const Seconds slow(slow_share_ * std::uniform_real_distribution(0.5, 1.0)(random_));
    model_.advance_to(model_.time() + slow / 4);
    for (Cpu cpu = 0; cpu < counted_.size(); ++cpu) {
      const Activity change = model_.totals(cpu).plus(std::exchange(counted_[cpu], model_.totals(cpu)), Seconds(-1));
      sample_.threads[cpu] = {!unread.contains(cpu), change.cycles, change.stall_cycles,
                              change.instructions,   change.misses, Seconds(change.busy)};
    }
    const Decision& decision = governor_.decide(sample_, in_force_, constraints_);
    for (std::size_t socket = 0; socket < metered_.size(); ++socket) {
      const double ratio = decision.effects.uncapped_energy_ratio[socket].value_or(1);
      estimated_uncapped_ += *sample_.socket_power[socket] * Seconds(ratio);
    }
    for (Cpu cpu = 0; cpu < in_force_.size(); ++cpu) {
      model_.advance_to(model_.time() + slow * 0.75 / static_cast<double>(in_force_.size()));
      in_force_[cpu].cap = decision.caps[cpu];
      model_.set_limit(cpu, decision.caps[cpu].value_or(model_.machine().clocks.max));
    }
  }

  double slowdown() const { return model_.time() / work() - 1; }
  double saving() const { return 1 - model_.total_energy() / (uncapped_power_ * work()); }
  bool all_capped() const {
    return std::ranges::all_of(in_force_, [](const CapInForce& each) { return each.cap.has_value(); });
  }
  double estimated_saving() const { return 1 - model_.total_energy() / estimated_uncapped_; }

 private:
  Seconds work() const { return model_.total_work() / static_cast<double>(counted_.size()); }

  double slow_share_;
  std::mt19937_64 random_;
  NodeModel model_{*load_machine("haswell")};
  std::vector<ClockDomain> domains_ = domains_of(model_.machine(), std::nullopt);
  Governor governor_{model_.topology(), domains_, GovernorSettings()};
  std::vector<Constraint> constraints_{domains_.size()};
  std::vector<CapInForce> in_force_{domains_.size()};
  std::vector<Activity> counted_{domains_.size()};
  std::vector<Energy> metered_{model_.topology().socket_limit()};
  Sample sample_{.elapsed = Seconds(1)};
  Power uncapped_power_;
  Energy estimated_uncapped_;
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
