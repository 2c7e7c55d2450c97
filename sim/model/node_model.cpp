#include "ecos/sim/model/node_model.hpp"

#include <algorithm>

namespace ecos::sim {
namespace {

constexpr Seconds never{1e18};
/// Events this close count as one.
constexpr Seconds instant{1e-9};

/// A trace changes how many instructions a stretch of the program has, and not how the stretch feels the clock.
void scale_work(Activity& rate, const WorkloadPhase& phase, double factor) {
  const double more = rate.work * (factor - 1);
  rate.work += more;
  rate.instructions += more;
  rate.flops += more * phase.flops_per_instruction;
}

}  // namespace

NodeModel::NodeModel(Machine machine)
    : machine_(std::move(machine)),
      topology_(machine_.topology()),
      threads_(topology_.cpu_limit(), {.limit = machine_.limits().front()}),
      domains_(topology_.memory_domain_limit()),
      busy_cores_(topology_.socket_limit()),
      uncore_limits_(topology_.socket_limit()) {
  for (const Core& core : topology_.cores) {
    Domain& domain = domains_[core.memory_domain];
    domain.socket = core.socket;
    for (const Cpu cpu : core.cpus) {
      threads_[cpu].place = domain.cpus.size();
      domain.cpus.push_back(cpu);
    }
  }
  place_threads();
  solve_rates();
}

void NodeModel::advance_to(Seconds time) {
  while (time > now_) {
    if (changed_) solve_rates();
    const Seconds next = std::min(next_event_, late_limits_.empty() ? never : late_limits_.front().due);
    if (next > time) break;
    now_ = std::max(now_, next);
    settle();
    for (auto& [id, job] : jobs_) {
      if (!job.result && next_event(job) <= now_ + instant) pass_event(job);
    }
    for (; !late_limits_.empty() && late_limits_.front().due <= now_; late_limits_.pop_front())
      follow_limit(late_limits_.front().cpu, late_limits_.front().limit);
  }
  now_ = std::max(now_, time);
}

void NodeModel::set_limit(Cpu cpu, Frequency limit) {
  if (machine_.clocks.lag.count() > 0) {
    late_limits_.push_back({now_ + machine_.clocks.lag, cpu, limit});
  } else {
    follow_limit(cpu, limit);
  }
}

void NodeModel::follow_limit(Cpu cpu, Frequency limit) {
  if (threads_[cpu].limit == limit) return;
  settle();
  threads_[cpu].limit = limit;
}

void NodeModel::set_uncore_limit(std::size_t socket, Frequency limit) {
  settle();
  uncore_limits_[socket] = limit;
}

void NodeModel::set_online(Cpu cpu, bool online) {
  settle();
  threads_[cpu].online = online;
  place_threads();
}

int NodeModel::start(Workload workload, CpuSet cpus, std::optional<Seconds> length) {
  settle();
  Job job{std::move(workload), std::move(cpus), length};
  job.done.resize(job.cpus.size());
  job.speed.resize(job.cpus.size());
  job.phase_end = job.workload.phases.front().length;
  job.started = now_;
  job.energy_at_start = total_energy();
  jobs_.emplace(++last_job_, std::move(job));
  place_threads();
  return last_job_;
}

void NodeModel::remove(int job) {
  settle();
  jobs_.erase(job);
  place_threads();
}

void NodeModel::settle() {
  changed_ = true;
  const Seconds span = now_ - std::exchange(settled_, now_);
  if (span.count() == 0) return;
  for (Thread& thread : threads_) {
    thread.total = thread.total.plus(thread.rate, span);
    work_ += span * thread.speed;
  }
  for (Domain& domain : domains_) {
    domain.energy.package += domain.package * span;
    domain.energy.dram += domain.dram * span;
  }
  for (auto& [id, job] : jobs_) {
    for (std::size_t i = 0; i < job.done.size(); ++i) job.done[i] += span * job.speed[i];
  }
}

void NodeModel::place_threads() {
  for (Thread& thread : threads_) thread.job = 0;
  for (const auto& [id, job] : jobs_) {
    for (const Cpu cpu : job.cpus) {
      if (!job.result && threads_[cpu].online) threads_[cpu].job = id;
    }
  }
  const auto busy_threads = [&](const Core& core) {
    return static_cast<std::size_t>(std::ranges::count_if(core.cpus, [&](Cpu cpu) { return threads_[cpu].job != 0; }));
  };
  std::ranges::fill(busy_cores_, 0);
  for (const Core& core : topology_.cores) busy_cores_[core.socket] += busy_threads(core) > 0 ? 1 : 0;

  uncapped_load_ = {};
  for (const Domain& domain : domains_) {
    const Frequency top = machine_.clock_under(machine_.limits().front(), busy_cores_[domain.socket]);
    std::vector<ThreadLoad>& loads = uncapped_load_.domains.emplace_back();
    for (const Cpu cpu : domain.cpus) loads.push_back({phase_of(cpu), top, busy_threads(core_of(cpu))});
  }
  for (const auto& [id, job] : jobs_) {
    if (!job.result && !job.current().rank_loads.empty()) add_team(id);
  }
  uncapped_ = solve_node(machine_, uncapped_load_, nullptr);
}

void NodeModel::add_team(int id) {
  const Job& job = jobs_.at(id);
  const std::vector<double>& rank_loads = job.current().rank_loads;
  Team team{.waiting = job.current().waiting};
  bool displaced = false;
  std::size_t rank = 0;
  for (const Cpu cpu : job.cpus) {
    const Thread& thread = threads_[cpu];
    const double load = rank_loads[rank++ % rank_loads.size()];
    displaced = displaced || (thread.online && thread.job != id);
    if (thread.job != id) continue;
    const std::size_t domain = core_of(cpu).memory_domain;
    team.ranks[domain].push_back({thread.place, load});
    uncapped_load_.domains[domain][thread.place].at_barrier = 1;
  }
  // The others poll until a displaced rank is back.
  if (!displaced) uncapped_load_.teams.push_back(std::move(team));
}

const WorkloadPhase* NodeModel::phase_of(Cpu cpu) const {
  return threads_[cpu].job == 0 ? nullptr : &jobs_.at(threads_[cpu].job).current();
}

void NodeModel::solve_rates() {
  NodeLoad load = uncapped_load_;
  for (std::size_t domain = 0; domain < domains_.size(); ++domain) {
    const std::optional<Frequency> uncore = uncore_clock(domains_[domain].socket);
    for (ThreadLoad& each : load.domains[domain]) each.uncore = uncore;
  }
  for (Cpu cpu = 0; cpu < threads_.size(); ++cpu) {
    ThreadLoad& own = load.domains[core_of(cpu).memory_domain][threads_[cpu].place];
    own.clock = clock(cpu);
    // A copy of the model must not point into the original.
    own.phase = phase_of(cpu);
  }
  const NodeRates real = solve_node(machine_, std::move(load), &uncapped_);
  for (std::size_t domain = 0; domain < domains_.size(); ++domain) {
    domains_[domain].package = real.domains[domain].package;
    domains_[domain].dram = real.domains[domain].dram;
    for (const Cpu cpu : domains_[domain].cpus) {
      Thread& thread = threads_[cpu];
      const Activity& rate = real.domains[domain].threads[thread.place];
      thread.speed = rate.work > 0 ? rate.work / uncapped_.domains[domain].threads[thread.place].work : 0;
      thread.rate = thread.online ? rate : Activity{};
      if (thread.job != 0) scale_work(thread.rate, *phase_of(cpu), jobs_.at(thread.job).rate_factor());
    }
  }
  next_event_ = never;
  for (auto& [id, job] : jobs_) {
    auto speed = job.speed.begin();
    for (const Cpu cpu : job.cpus) {
      // The kernel moves an offline CPU's task elsewhere, where it is taken to run unhindered.
      const Thread& thread = threads_[cpu];
      *speed++ = thread.job == id ? thread.speed : static_cast<double>(!thread.online);
    }
    if (!job.result) next_event_ = std::min(next_event_, next_event(job));
  }
  changed_ = false;
}

double NodeModel::Job::rate_factor() const {
  return workload.rates.empty() ? 1 : workload.rates[rate_steps % workload.rates.size()];
}

Seconds NodeModel::Job::next_mark() const {
  const Seconds step_end = workload.rates.empty() ? never : workload.rate_step * static_cast<double>(rate_steps + 1);
  return std::min({phase_end, length.value_or(never), step_end});
}

Seconds NodeModel::next_event(const Job& job) const {
  const Seconds target = job.next_mark();
  Seconds latest{};
  for (std::size_t i = 0; i < job.done.size(); ++i) {
    if (job.done[i] < target)
      latest = std::max(latest, job.speed[i] > 0 ? (target - job.done[i]) / job.speed[i] : never);
  }
  return settled_ + latest;
}

void NodeModel::pass_event(Job& job) {
  const Seconds mark = job.next_mark();
  if (mark == job.length) {
    job.result = {*job.length, now_ - job.started, total_energy() - job.energy_at_start, true};
  } else if (mark == job.phase_end) {
    // The threads meet at the end of a phase, so none carries a lead into the next.
    std::ranges::fill(job.done, job.phase_end);
    job.phase = (job.phase + 1) % job.workload.phases.size();
    job.phase_end += job.current().length;
  } else {
    ++job.rate_steps;
    return;
  }
  place_threads();
}

Frequency NodeModel::clock(Cpu cpu) const {
  Frequency limit = threads_[cpu].limit;
  for (const Cpu sibling : core_of(cpu).cpus) {
    if (threads_[sibling].online) limit = std::max(limit, threads_[sibling].limit);
  }
  return machine_.clock_under(limit, busy_cores_[core_of(cpu).socket]);
}

std::optional<Frequency> NodeModel::uncore_clock(std::size_t socket) const {
  if (!machine_.uncore) return std::nullopt;
  const Machine::Uncore& uncore = *machine_.uncore;
  const auto slow_or_elsewhere = [&](Cpu cpu) {
    return core_of(cpu).socket != socket || threads_[cpu].job == 0 || clock(cpu) < machine_.clocks.nominal;
  };
  const bool lowered = uncore.below_nominal && std::ranges::all_of(topology_.cpus(), slow_or_elsewhere);
  const Frequency own_choice = lowered ? *uncore.below_nominal : uncore.max;
  return std::clamp(std::min(own_choice, uncore_limits_[socket].value_or(uncore.max)), uncore.min, uncore.max);
}

Activity NodeModel::totals(Cpu cpu) const { return threads_[cpu].total.plus(threads_[cpu].rate, now_ - settled_); }

SocketEnergy NodeModel::energy(std::size_t socket) const {
  SocketEnergy sum;
  for (const Domain& domain : domains_) {
    if (domain.socket != socket) continue;
    sum.package += domain.energy.package + domain.package * (now_ - settled_);
    sum.dram += domain.energy.dram + domain.dram * (now_ - settled_);
  }
  return sum;
}

Energy NodeModel::total_energy() const {
  Energy sum = total_power() * (now_ - settled_);
  for (const Domain& domain : domains_) sum += domain.energy.package + domain.energy.dram;
  return sum;
}

Power NodeModel::total_power() const {
  Power sum;
  for (const Domain& domain : domains_) sum += domain.package + domain.dram;
  return sum;
}

JobProgress NodeModel::progress(int job) const {
  const Job& own = jobs_.at(job);
  if (own.result) return *own.result;
  Seconds least = never;
  for (std::size_t i = 0; i < own.done.size(); ++i)
    least = std::min(least, own.done[i] + (now_ - settled_) * own.speed[i]);
  return {least, now_ - own.started, total_energy() - own.energy_at_start, false};
}

Seconds NodeModel::total_work() const {
  Seconds work = work_;
  for (const Thread& thread : threads_) work += (now_ - settled_) * thread.speed;
  return work;
}

}  // namespace ecos::sim
