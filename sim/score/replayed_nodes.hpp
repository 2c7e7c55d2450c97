#pragma once

#include <map>
#include <random>

#include "ecos/sim/model/closed_loop.hpp"
#include "ecos/sim/score/scene.hpp"

namespace ecos::sim {

/// Against the same work with the same noise, uncapped.
struct Truth {
  /// Over all gangs, and of the one that suffers most.
  double slowdown = 0;
  double worst_slowdown = 0;
  double saving = 0;
};

/// What the nodes let a governor see.
struct Instruments {
  Stalls stalls = Stalls::tight;
  bool meters = true;
  bool flops = true;
};

/// A scene as the closed loop's hardware. Each thread's time, counts and power at a clock are read off its curve.
class ReplayedNodes final : public SimulatedNodes {
 public:
  ReplayedNodes(const Scene& scene, const Instruments& instruments, std::uint64_t seed);

  std::size_t count() const override { return nodes_.size(); }
  const Topology& topology() const override { return topology_; }
  std::vector<ClockDomain> domains() const override;
  void advance(Seconds span) override;
  void set_cap(std::size_t node, std::size_t domain, Cap cap) override;
  void read_meters(std::size_t node, Seconds interval, std::span<std::optional<Power>> sockets) override;
  void read_counters(std::size_t node, std::span<ThreadSample> threads) override;

  /// The curves' clocks, fastest first.
  std::span<const Frequency> clocks() const { return clocks_; }
  Truth truth() const;

 private:
  /// One thread at one clock of each knob. A curve has them for each core clock, uncore clock by uncore clock.
  /// Counts are per second of work.
  struct Rates {
    double slowness = 1;
    double instructions = 0;
    double useful_instructions = 0;
    double misses = 0;
    double stall_ratio = 0;
    /// The thread's share of its socket's power: the part that follows its own clock, and the part that follows the
    /// socket's fastest, as the uncore's does.
    Power own_power;
    Power shared_power;
  };
  struct Thread {
    std::size_t socket = 0;
    /// The index of its clock, and the noise on its work rate in this sample.
    std::size_t point = 0;
    double luck = 1;
    ThreadSample counts;
  };
  struct Socket {
    std::size_t fastest_point = 0;
    /// Where the rates of its uncore's clock begin.
    std::size_t first_rates = 0;
    Energy energy;
  };
  struct Node {
    std::vector<Thread> threads;
    std::vector<Socket> sockets;
  };
  /// One of a gang's threads in the present stage.
  struct Member {
    Thread* thread = nullptr;
    Socket* socket = nullptr;
    const Task* task = nullptr;
    const std::vector<Rates>* rates = nullptr;
  };
  struct GangState {
    const Gang* gang = nullptr;
    std::vector<Member> members;
    std::size_t stage = 0;
    Seconds left{};
    /// In the stages that count: the time taken, and the time that the same work takes uncapped.
    Seconds taken{};
    Seconds uncapped{};
  };

  void add_rates(const Curve& curve);
  void enter_stage(GangState& state, std::size_t stage);
  Seconds run_stage(GangState& state, Seconds span);
  void draw_luck(Node& node);
  double noise(double spread);

  const Scene& scene_;
  Instruments instruments_;
  Topology topology_;
  std::mt19937_64 random_;
  std::normal_distribution<> normal_;
  std::vector<Frequency> clocks_;
  std::vector<Frequency> uncore_clocks_;
  std::map<const Curve*, std::vector<Rates>> rates_;
  std::vector<Node> nodes_;
  std::vector<GangState> gangs_;
  Energy energy_;
  Energy uncapped_energy_;
};

}  // namespace ecos::sim
