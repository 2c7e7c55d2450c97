#pragma once

#include <deque>
#include <functional>
#include <random>

#include "ecos/governor/governor.hpp"

namespace ecos::sim {

/// What stands in for the hardware: one or more like nodes, in a time of their own.
class SimulatedNodes {
 public:
  virtual ~SimulatedNodes() = default;

  virtual std::size_t count() const { return 1; }
  virtual const Topology& topology() const = 0;
  virtual std::vector<ClockDomain> domains() const = 0;

  virtual void advance(Seconds span) = 0;
  virtual void set_cap(std::size_t node, std::size_t domain, Cap cap) = 0;
  /// Both give what has happened since their last call, which was `interval` ago.
  virtual void read_meters(std::size_t node, Seconds interval, std::span<std::optional<Power>> sockets) = 0;
  virtual void read_counters(std::size_t node, std::span<ThreadSample> threads) = 0;
};

struct LoopTiming {
  Seconds interval{1};
  std::int64_t first_index = 0;
  /// How long after its write a cap moves the clock, in intervals. The governor is not told.
  double cap_delay = 0;
  /// Reading the counters and writing the caps take between half and all of this share of each interval, as they do
  /// with many cores or a slow firmware. The meters are read first, so their windows are shifted.
  double tick_share = 0;
  std::uint64_t seed = 1;
};

/// The daemon's loop on simulated nodes, each with a governor of its own that sees nothing but samples. The
/// scorecard, `ecos-sim run` and the governor's tests all use this one.
class ClosedLoop {
 public:
  struct Node {
    Governor governor;
    Sample sample;
    /// By domain, as last written.
    std::vector<CapInForce> in_force;
    /// Ticks since the last sample.
    int waited = 0;
    /// What that sample ran under.
    std::vector<Constraint> constraints;
    std::optional<Power> power_limit;
  };

  ClosedLoop(SimulatedNodes& hardware, const LoopTiming& timing, const std::function<Governor()>& make_governor);
  ClosedLoop(SimulatedNodes& hardware, const LoopTiming& timing, const GovernorSettings& settings);

  /// Runs one interval and decides. `disturb` may falsify each node's sample before its governor sees it.
  void tick(const std::function<void(Sample&)>& disturb = nullptr);

  /// By CPU, the same on every node.
  std::vector<Constraint>& constraints() { return constraints_; }
  void set_power_limit(std::optional<Power> limit) { power_limit_ = limit; }
  const Node& node(std::size_t index = 0) const { return nodes_[index]; }
  const Decision& decision() const { return node().governor.last_decision(); }
  /// The governors' own estimates for the whole run so far, if they make any.
  std::optional<double> estimated_slowdown() const;
  std::optional<double> estimated_saving() const;
  /// The shares of energy that control would have saved, if a survey covers half of the run.
  std::optional<PerBudget<double>> surveyed_saving() const;
  /// Changes of a domain's cap, per domain and sample.
  double transitions() const;

 private:
  struct Write {
    /// In intervals.
    double due = 0;
    std::size_t node = 0;
    std::size_t domain = 0;
    Cap cap;
  };

  bool rests(const Node& node) const;
  void run_until(double time);
  void add_estimates(const Sample& sample, const Effects& effects);

  SimulatedNodes& hardware_;
  LoopTiming timing_;
  std::mt19937_64 random_;
  std::vector<Constraint> constraints_;
  std::optional<Power> power_limit_;
  std::vector<Node> nodes_;
  std::deque<Write> writes_;
  double now_ = 0;
  double ticks_ = 0;
  double transitions_ = 0;
  double thread_samples_ = 0;
  double estimated_lost_ = 0;
  Power metered_;
  Power estimated_uncapped_;
  Prospect prospect_;
};

}  // namespace ecos::sim
