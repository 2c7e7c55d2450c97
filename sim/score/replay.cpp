#include "ecos/sim/score/replay.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "ecos/governor/governor.hpp"
#include "ecos/sim/score/baselines.hpp"

namespace ecos::sim {
namespace {

constexpr double core_noise = 0.01;
constexpr double socket_noise = 0.005;
constexpr double power_noise = 0.01;
constexpr double count_noise = 0.02;
constexpr double spin_ipc = 1;
constexpr std::size_t sockets = 2;
constexpr std::size_t cores_per_socket = 4;

/// One thread at one clock, per second.
struct Rates {
  double speed = 1;
  double instructions = 0;
  double misses = 0;
  double stall_ratio = 0;
  /// The thread's share of its socket.
  Power power;
};

struct NodeState {
  Governor governor;
  Sample sample;
  std::vector<CapInForce> in_force;
  /// By CPU: the index of its clock, and the noise on its work rate in this sample.
  std::vector<std::size_t> point;
  std::vector<double> luck;
  std::array<Energy, sockets> energy;
};

struct GangState {
  const Gang* gang = nullptr;
  std::size_t stage = 0;
  Seconds left{};
  /// In the stages that count: the time taken, and the time that the same work takes uncapped.
  Seconds taken{};
  Seconds uncapped{};
};

class Replay {
 public:
  Replay(const Scene& scene, const ReplaySettings& settings)
      : scene_(scene),
        settings_(settings),
        topology_(Topology::uniform(sockets, cores_per_socket, scene.threads_per_core)),
        constraints_(topology_.cpu_limit(), {.nodes = scene.size_known ? scene.nodes : 1}),
        random_(settings.seed) {
    for (const Gang& gang : scene.gangs) {
      for (const Stage& stage : gang.stages) {
        if (stage.curve) add_rates(*stage.curve);
      }
      gangs_.push_back({&gang, 0, varied(gang.stages.front().length)});
    }
    // Jobs start at any time of day.
    const auto first_index = static_cast<std::int64_t>(random_() % 1'000'000'000);
    const std::size_t cpus = topology_.cpu_limit();
    for (std::size_t node = 0; node < scene.nodes; ++node) {
      Sample sample{.index = first_index, .elapsed = scene.interval};
      sample.threads.resize(cpus);
      sample.socket_power.resize(sockets);
      nodes_.push_back({make_governor(),
                        std::move(sample),
                        std::vector<CapInForce>(topology_.cores.size()),
                        std::vector<std::size_t>(cpus),
                        std::vector<double>(cpus),
                        {}});
    }
  }

  Outcome run() {
    for (std::int64_t sample = 0; sample < scene_.samples; ++sample) {
      for (NodeState& node : nodes_) start_sample(node);
      for (GangState& gang : gangs_) {
        for (Seconds time = scene_.interval; time > scene_.interval * 1e-9;) time -= advance(gang, time);
      }
      for (NodeState& node : nodes_) end_sample(node);
    }
    return outcome();
  }

 private:
  void add_rates(const Curve& curve) {
    if (rates_.contains(&curve)) return;
    const auto threads_per_socket = static_cast<double>(cores_per_socket * scene_.threads_per_core);
    clocks_.clear();
    rates_[nullptr].clear();
    for (std::size_t i = 0; i < curve.points.size(); ++i) {
      const CurvePoint& point = curve.points[i];
      const double thread_seconds = point.time.count() * curve.cores;
      const Power power = (point.package + point.dram) / curve.sockets / threads_per_socket;
      clocks_.push_back(point.clock);
      rates_[&curve].push_back({1 / (1 + curve.slowdown(i)), point.instructions / thread_seconds,
                                point.misses / thread_seconds, curve.stall_ratio(i, settings_.stalls), power});
      rates_[nullptr].push_back({1, point.clock.si() * spin_ipc, 0, 0, power});
    }
  }

  Governor make_governor() const {
    std::vector<ClockDomain> domains;
    for (const Core& core : topology_.cores)
      domains.push_back({core.cpus, clocks_.front(), {clocks_.begin() + 1, clocks_.end()}});
    if (settings_.policy == Contender::stall_clock)
      return {topology_, domains, make_stall_clock_policy(settings_.max_slowdown)};
    if (settings_.policy == Contender::cuttlefish) return {topology_, domains, make_cuttlefish_policy()};
    return {topology_, domains,
            GovernorSettings{.policy = *policy_names(contender_names.of(settings_.policy)),
                             .max_slowdown = settings_.max_slowdown,
                             .platform_power = watts(0),
                             .fixed_cap = settings_.fixed_cap}};
  }

  double noise(double spread) { return std::max(1 + spread * scene_.noise * normal_(random_), 0.1); }
  Seconds varied(Seconds length) {
    return length * (1 + scene_.stage_jitter * std::uniform_real_distribution<>(-1, 1)(random_));
  }
  static std::size_t socket_of(Cpu cpu) { return cpu / cores_per_socket % sockets; }

  void start_sample(NodeState& node) {
    ++node.sample.index;
    node.energy = {};
    const std::array<double, sockets> socket_luck{noise(socket_noise), noise(socket_noise)};
    for (Cpu cpu = 0; cpu < node.luck.size(); ++cpu) {
      node.luck[cpu] = socket_luck.at(socket_of(cpu)) * noise(core_noise);
      node.sample.threads[cpu] = {.valid = true};
    }
  }

  /// Runs the gang for `time` or to the end of its stage, and returns how long that was.
  Seconds advance(GangState& state, Seconds time) {
    const Gang& gang = *state.gang;
    const Stage& stage = gang.stages[state.stage];
    const std::vector<Rates>& rates = rates_.at(stage.curve);
    double pace = 1e300;
    double uncapped_pace = 1e300;
    for (const NodeState& node : nodes_) {
      for (const Cpu cpu : gang.cpus) {
        pace = std::min(pace, rates[node.point[cpu]].speed * node.luck[cpu]);
        uncapped_pace = std::min(uncapped_pace, node.luck[cpu]);
      }
    }
    time = std::min(time, state.left / pace);
    const Seconds uncapped_time = time * pace / uncapped_pace;

    for (NodeState& node : nodes_) {
      for (const Cpu cpu : gang.cpus) {
        const Rates& rate = rates[node.point[cpu]];
        const double clock = clocks_[node.point[cpu]].si();
        const double working = time.count() * pace / (rate.speed * node.luck[cpu]);
        const double spinning = gang.spins_while_waiting ? time.count() - working : 0;
        const double done = working * node.luck[cpu];
        node.sample.threads[cpu] += {true,
                                     (working + spinning) * clock,
                                     working * clock * rate.stall_ratio,
                                     done * rate.instructions + spinning * clock * spin_ipc,
                                     done * rate.misses,
                                     Seconds(working + spinning)};
        node.energy.at(socket_of(cpu)) += rate.power * time;
        if (!stage.counts) continue;
        energy_ += rate.power * time;
        uncapped_energy_ += rates.front().power * uncapped_time;
      }
    }
    if (stage.counts) {
      state.taken += time;
      state.uncapped += uncapped_time;
    }
    state.left -= time * pace;
    if (state.left < scene_.interval * 1e-9) {
      state.stage = (state.stage + 1) % gang.stages.size();
      state.left = varied(gang.stages[state.stage].length);
    }
    return time;
  }

  void end_sample(NodeState& node) {
    for (ThreadSample& thread : node.sample.threads) {
      thread.stall_cycles *= noise(count_noise);
      thread.misses *= noise(count_noise);
    }
    for (std::size_t socket = 0; socket < sockets; ++socket) {
      const Power measured = node.energy.at(socket) / scene_.interval * noise(power_noise);
      if (settings_.metered) node.sample.socket_power[socket] = measured;
    }
    const Decision& decision = node.governor.decide(node.sample, node.in_force, constraints_);
    for (std::size_t core = 0; core < node.in_force.size(); ++core) {
      const Cap cap = decision.caps[core];
      if (std::exchange(node.in_force[core].cap, cap) == cap) continue;
      ++transitions_;
      const auto point =
          static_cast<std::size_t>(std::ranges::find(clocks_, cap.value_or(clocks_.front())) - clocks_.begin());
      for (const Cpu cpu : topology_.cores[core].cpus) node.point[cpu] = point;
    }

    estimating_ = decision.effects.known;
    for (const double lost : decision.effects.time_lost) estimated_lost_ += lost;
    for (std::size_t socket = 0; socket < sockets; ++socket) {
      const Power measured = node.sample.socket_power[socket].value_or(Power());
      metered_ += measured;
      estimated_uncapped_ += measured * decision.effects.uncapped_energy_ratio[socket].value_or(1);
    }
  }

  Outcome outcome() const {
    const double node_samples = static_cast<double>(scene_.samples) * static_cast<double>(nodes_.size());
    Outcome outcome{.worst_slowdown = -1,
                    .saving = 1 - energy_ / uncapped_energy_,
                    .transitions = transitions_ / node_samples / static_cast<double>(topology_.cores.size())};
    Seconds taken{};
    Seconds uncapped{};
    for (const GangState& gang : gangs_) {
      taken += gang.taken;
      uncapped += gang.uncapped;
      if (gang.uncapped.count() > 0)
        outcome.worst_slowdown = std::max(outcome.worst_slowdown, gang.taken / gang.uncapped - 1);
    }
    outcome.slowdown = taken / uncapped - 1;
    if (estimating_)
      outcome.estimated_slowdown =
          1 / (1 - estimated_lost_ / node_samples / static_cast<double>(topology_.cpu_limit())) - 1;
    if (estimating_ && settings_.metered) outcome.estimated_saving = 1 - metered_ / estimated_uncapped_;
    return outcome;
  }

  const Scene& scene_;
  const ReplaySettings& settings_;
  Topology topology_;
  std::vector<Constraint> constraints_;
  std::mt19937_64 random_;
  std::normal_distribution<> normal_;
  std::vector<Frequency> clocks_;
  std::map<const Curve*, std::vector<Rates>> rates_;
  std::vector<NodeState> nodes_;
  std::vector<GangState> gangs_;
  Energy energy_;
  Energy uncapped_energy_;
  double transitions_ = 0;
  bool estimating_ = false;
  double estimated_lost_ = 0;
  Power metered_;
  Power estimated_uncapped_;
};

}  // namespace

Outcome replay(const Scene& scene, const ReplaySettings& settings) { return Replay(scene, settings).run(); }

}  // namespace ecos::sim
