#include "ecos/sim/score/replayed_nodes.hpp"

#include <algorithm>
#include <utility>

#include "ecos/sim/score/uncore.hpp"

namespace ecos::sim {
namespace {

constexpr double core_noise = 0.01;
constexpr double socket_noise = 0.005;
constexpr double power_noise = 0.01;
constexpr double count_noise = 0.02;
constexpr int turbo_steps = 4;
constexpr Frequency turbo_step = megahertz(200);

}  // namespace

ReplayedNodes::ReplayedNodes(const Scene& scene, const Instruments& instruments, std::uint64_t seed)
    : scene_(scene),
      instruments_(instruments),
      topology_(Topology::uniform(scene.sockets, scene.cores_per_socket, scene.threads_per_core)),
      random_(seed),
      nodes_(scene.nodes, {std::vector<Thread>(topology_.cpu_limit()), std::vector<Socket>(scene.sockets)}) {
  for (Node& node : nodes_) {
    for (const Core& core : topology_.cores) {
      for (const Cpu cpu : core.cpus) node.threads[cpu].socket = core.socket;
    }
    draw_luck(node);
  }
  for (const Gang& gang : scene.gangs) {
    for (const Stage& stage : gang.stages) {
      for (const Task& task : stage.tasks) {
        if (task.curve && !rates_.contains(task.curve)) add_rates(*task.curve);
      }
    }
  }
  for (const Gang& gang : scene.gangs) {
    GangState& state = gangs_.emplace_back(GangState{&gang, {}});
    for (Node& node : nodes_) {
      for (const Cpu cpu : gang.cpus)
        state.members.push_back({&node.threads[cpu], &node.sockets[node.threads[cpu].socket]});
    }
    enter_stage(state, scene.random_start ? random_() % gang.stages.size() : 0);
  }
}

void ReplayedNodes::add_rates(const Curve& curve) {
  const double threads = curve.sockets * static_cast<double>(scene_.cores_per_socket * scene_.threads_per_core);
  const std::vector<Power> sudden = sudden_falls(curve);
  // What a curve retires beyond its fewest instructions is polling, which holds no flops.
  const double useful = std::ranges::min(curve.points, {}, &CurvePoint::instructions).instructions;
  clocks_.clear();
  uncore_clocks_.clear();
  for (const CurvePoint& point : curve.points) clocks_.push_back(point.clock);
  for (const UncorePoint& point : curve.uncore) uncore_clocks_.push_back(point.clock);
  rates_[nullptr].clear();
  for (std::size_t uncore = 0; uncore < std::max<std::size_t>(curve.uncore.size(), 1); ++uncore) {
    for (std::size_t i = 0; i < curve.points.size(); ++i) {
      const CurvePoint& point = curve.points[i];
      const UncorePoint cap = beyond_firmware(curve, uncore, sudden[i]);
      const double thread_seconds = point.time.count() * curve.cores * cap.slowness;
      const Power shared = (sudden.back() - sudden[i]) / threads;
      const Power own = point.power() / threads - shared;
      // The time that the uncore adds is all stalls.
      const double most_stalls = instruments_.stalls == Stalls::hidden ? 0.5 : 1;
      const double stalls = curve.stall_ratio(i, instruments_.stalls);
      rates_[&curve].push_back(
          {(1 + curve.slowdown(i)) * cap.slowness, point.instructions * cap.instructions / thread_seconds,
           useful / thread_seconds, point.misses * cap.misses / thread_seconds,
           stalls + (most_stalls - stalls) * (1 - 1 / cap.slowness), own, shared - cap.saved / threads});
      rates_[nullptr].push_back({1, point.clock.si(), 0, 0, 0, own, rates_[&curve].back().shared_power});
    }
  }
}

std::vector<ClockDomain> ReplayedNodes::domains() const {
  std::vector<Frequency> limits;
  for (int step = scene_.turbo ? turbo_steps : 0; step > 0; --step)
    limits.push_back(clocks_.front() + turbo_step * step);
  limits.insert(limits.end(), clocks_.begin(), clocks_.end());
  std::vector<ClockDomain> domains;
  for (const Core& core : topology_.cores)
    domains.push_back({core.cpus, limits.front(), {limits.begin() + 1, limits.end()}});
  for (std::size_t socket = 0; socket < scene_.sockets && !uncore_clocks_.empty(); ++socket) {
    domains.push_back({topology_.cpus_of(socket),
                       uncore_clocks_.front(),
                       {uncore_clocks_.begin() + 1, uncore_clocks_.end()},
                       Knob::uncore});
  }
  return domains;
}

void ReplayedNodes::set_cap(std::size_t node, std::size_t domain, Cap cap) {
  const auto point_among = [&](const std::vector<Frequency>& clocks) {
    return static_cast<std::size_t>(
        std::ranges::count_if(clocks, [&](Frequency clock) { return cap && clock > *cap; }));
  };
  if (domain >= topology_.cores.size()) {
    nodes_[node].sockets[domain - topology_.cores.size()].first_rates = point_among(uncore_clocks_) * clocks_.size();
    return;
  }
  const Core& core = topology_.cores[domain];
  for (const Cpu cpu : core.cpus) nodes_[node].threads[cpu].point = point_among(clocks_);
  std::size_t& fastest = nodes_[node].sockets[core.socket].fastest_point;
  fastest = clocks_.size();
  for (const Thread& thread : nodes_[node].threads) {
    if (thread.socket == core.socket) fastest = std::min(fastest, thread.point);
  }
}

void ReplayedNodes::enter_stage(GangState& state, std::size_t stage) {
  state.stage = stage;
  const Stage& next = state.gang->stages[stage];
  state.left = next.length * (1 + scene_.stage_jitter * std::uniform_real_distribution<>(-1, 1)(random_));
  for (std::size_t i = 0; i < state.members.size(); ++i) {
    state.members[i].task = &next.tasks[i % next.tasks.size()];
    state.members[i].rates = &rates_.at(state.members[i].task->curve);
  }
}

void ReplayedNodes::advance(Seconds span) {
  for (GangState& gang : gangs_) {
    for (Seconds left = span; left > scene_.interval * 1e-9;) left -= run_stage(gang, left);
  }
}

/// Runs the gang for `span` or to the end of its stage, and returns how long that was.
Seconds ReplayedNodes::run_stage(GangState& state, Seconds span) {
  const Stage& stage = state.gang->stages[state.stage];
  // The time that a member works, and that the gang takes, for each second of the stage's length.
  const auto working_time = [&](const Member& member, std::size_t point) {
    return (1 - stage.network) * member.task->load * (*member.rates)[point].slowness / member.thread->luck;
  };
  double slowness = 0;
  double uncapped_slowness = 0;
  for (const Member& member : state.members) {
    slowness =
        std::max(slowness, stage.network + working_time(member, member.socket->first_rates + member.thread->point));
    uncapped_slowness = std::max(uncapped_slowness, stage.network + working_time(member, 0));
  }
  span = std::min(span, state.left * slowness);
  const Seconds done = span / slowness;

  const Polling polling = state.gang->polling.value_or(Polling());
  for (const Member& member : state.members) {
    Thread& thread = *member.thread;
    const std::size_t first = member.socket->first_rates;
    const Rates& rates = (*member.rates)[first + thread.point];
    const double clock = clocks_[thread.point].si();
    const double working = done.count() * working_time(member, first + thread.point);
    const double spinning = state.gang->polling ? span.count() - working : 0;
    const double work = working * thread.luck * stage.rate;
    const double polled = spinning * clock * polling.instructions_per_cycle;
    const double flops = work * rates.useful_instructions * member.task->flops_per_instruction;
    thread.counts += {.cycles = (working + spinning) * clock,
                      .stall_cycles = working * clock * rates.stall_ratio,
                      .instructions = work * rates.instructions + polled,
                      .misses = work * rates.misses,
                      .busy = Seconds(working + spinning),
                      .flops = flops + polled * polling.flops_per_instruction};
    const Energy energy = (rates.own_power + (*member.rates)[first + member.socket->fastest_point].shared_power) * span;
    member.socket->energy += energy;
    if (!stage.counts) continue;
    energy_ += energy;
    uncapped_energy_ +=
        (member.rates->front().own_power + member.rates->front().shared_power) * (done * uncapped_slowness);
  }
  if (stage.counts) {
    state.taken += span;
    state.uncapped += done * uncapped_slowness;
  }
  state.left -= done;
  if (state.left < scene_.interval * 1e-9) enter_stage(state, (state.stage + 1) % state.gang->stages.size());
  return span;
}

void ReplayedNodes::read_meters(std::size_t node, Seconds interval, std::span<std::optional<Power>> sockets) {
  for (std::size_t socket = 0; socket < sockets.size(); ++socket) {
    const Power measured = std::exchange(nodes_[node].sockets[socket].energy, {}) / interval * noise(power_noise);
    if (instruments_.meters) sockets[socket] = measured;
  }
}

void ReplayedNodes::read_counters(std::size_t node, std::span<ThreadSample> threads) {
  for (Cpu cpu = 0; cpu < threads.size(); ++cpu) {
    ThreadSample& counts = threads[cpu] = std::exchange(nodes_[node].threads[cpu].counts, {});
    counts.valid = true;
    counts.stall_cycles *= noise(count_noise);
    counts.misses *= noise(count_noise);
    if (!instruments_.flops) counts.flops = 0;
  }
  draw_luck(nodes_[node]);
}

void ReplayedNodes::draw_luck(Node& node) {
  for (std::size_t socket = 0; socket < node.sockets.size(); ++socket) {
    const double shared = noise(socket_noise);
    for (Thread& thread : node.threads) {
      if (thread.socket == socket) thread.luck = shared * noise(core_noise);
    }
  }
}

double ReplayedNodes::noise(double spread) { return std::max(1 + spread * scene_.noise * normal_(random_), 0.1); }

Truth ReplayedNodes::truth() const {
  Truth truth{.worst_slowdown = -1, .saving = 1 - energy_ / uncapped_energy_};
  Seconds taken{};
  Seconds uncapped{};
  for (const GangState& gang : gangs_) {
    taken += gang.taken;
    uncapped += gang.uncapped;
    if (gang.uncapped.count() > 0)
      truth.worst_slowdown = std::max(truth.worst_slowdown, gang.taken / gang.uncapped - 1);
  }
  truth.slowdown = taken / uncapped - 1;
  return truth;
}

}  // namespace ecos::sim
