#include "ecos/sim/model/node_model.hpp"

#include <algorithm>

namespace ecos::sim {
namespace {

constexpr Seconds never{1e18};

}  // namespace

NodeModel::NodeModel(Machine machine)
    : machine_(std::move(machine)),
      topology_(machine_.topology()),
      threads_(topology_.cpu_limit(), {.limit = machine_.limits().front()}),
      domains_(topology_.memory_domain_limit()) {
  for (const Core& core : topology_.cores) {
    Domain& domain = domains_[core.memory_domain];
    domain.socket = core.socket;
    domain.cpus.insert(domain.cpus.end(), core.cpus.begin(), core.cpus.end());
  }
  solve_rates();
}

void NodeModel::advance_to(Seconds time) {
  while (time > now_) {
    if (changed_) solve_rates();
    if (next_event_ > time) break;
    now_ = std::max(now_, next_event_);
    settle();
    for (auto& [id, job] : jobs_) {
      if (!job.result && next_event(job) <= now_ + Seconds(1e-9)) pass_event(job);
    }
  }
  now_ = std::max(now_, time);
}

void NodeModel::set_limit(Cpu cpu, Frequency limit) {
  if (threads_[cpu].limit == limit) return;
  settle();
  threads_[cpu].limit = limit;
}

void NodeModel::set_online(Cpu cpu, bool online) {
  settle();
  threads_[cpu].online = online;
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
  return last_job_;
}

void NodeModel::remove(int job) {
  settle();
  jobs_.erase(job);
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

void NodeModel::solve_rates() {
  for (Thread& thread : threads_) thread.job = nullptr;
  for (const auto& [id, job] : jobs_) {
    for (const Cpu cpu : job.cpus) {
      if (!job.result && threads_[cpu].online) threads_[cpu].job = &job;
    }
  }
  for (Domain& domain : domains_) solve_domain(domain);
  next_event_ = never;
  for (auto& [id, job] : jobs_) {
    auto speed = job.speed.begin();
    for (const Cpu cpu : job.cpus) {
      // The kernel moves an offline CPU's task elsewhere, where it is taken to run unhindered.
      const Thread& thread = threads_[cpu];
      *speed++ = thread.job == &job ? thread.speed : static_cast<double>(!thread.online);
    }
    if (!job.result) next_event_ = std::min(next_event_, next_event(job));
  }
  changed_ = false;
}

void NodeModel::solve_domain(Domain& domain) {
  std::vector<ThreadLoad> loads;
  for (const Cpu cpu : domain.cpus) {
    const Job* job = threads_[cpu].job;
    const auto sharing =
        std::ranges::count_if(core_of(cpu).cpus, [&](Cpu each) { return threads_[each].job != nullptr; });
    loads.push_back({job ? &job->workload.phases[job->phase] : nullptr, clock(cpu), static_cast<std::size_t>(sharing)});
  }
  const DomainRates real = solve(machine_, loads);
  for (ThreadLoad& load : loads) load.clock = machine_.clocks.all_core;
  const DomainRates uncapped = solve(machine_, loads);

  domain.package = real.package;
  domain.dram = real.dram;
  for (std::size_t i = 0; i < loads.size(); ++i) {
    Thread& thread = threads_[domain.cpus[i]];
    thread.rate = thread.online ? real.threads[i] : Activity{};
    thread.speed = thread.job ? real.threads[i].work / uncapped.threads[i].work : 0;
  }
}

Seconds NodeModel::next_event(const Job& job) const {
  const Seconds target = std::min(job.phase_end, job.length.value_or(never));
  Seconds latest{};
  for (std::size_t i = 0; i < job.done.size(); ++i) {
    if (job.done[i] < target)
      latest = std::max(latest, job.speed[i] > 0 ? (target - job.done[i]) / job.speed[i] : never);
  }
  return settled_ + latest;
}

void NodeModel::pass_event(Job& job) {
  if (job.length && *job.length <= job.phase_end) {
    job.result = {*job.length, now_ - job.started, total_energy() - job.energy_at_start, true};
    return;
  }
  // The threads meet at the end of a phase, so none carries a lead into the next.
  std::ranges::fill(job.done, job.phase_end);
  job.phase = (job.phase + 1) % job.workload.phases.size();
  job.phase_end += job.workload.phases[job.phase].length;
}

Frequency NodeModel::clock(Cpu cpu) const {
  Frequency limit = threads_[cpu].limit;
  for (const Cpu sibling : core_of(cpu).cpus) {
    if (threads_[sibling].online) limit = std::max(limit, threads_[sibling].limit);
  }
  return machine_.clock_under(limit);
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
