#include "ecos/ecosd/books/usage.hpp"

#include <algorithm>

#include "ecos/ecosd/metrics/tally.hpp"

namespace ecos {
namespace {

constexpr std::size_t most_power_limits = 4;
/// Wide vectors alone can take a core down to this share of its nominal clock.
constexpr double least_share_of_nominal = 0.65;
constexpr double least_share_of_cap = 0.9;

/// The sum of the domains that pass the test, if any of them is known.
std::optional<Energy> sum_of(const DomainEnergy& energy, const auto& test) {
  std::optional<Energy> sum;
  for (const EnergyDomain domain : energy_domains) {
    if (energy[domain] && test(domain)) credit(sum, *energy[domain]);
  }
  return sum;
}

std::optional<Energy> processor_energy(const Usage& usage) {
  const auto package = usage.energy[EnergyDomain::package];
  return package ? std::optional(*package + usage.energy[EnergyDomain::dram].value_or(Energy())) : std::nullopt;
}

/// The rest of the node draws its power for longer.
std::optional<Energy> net_saving(const Usage& usage, Energy saved, Seconds lost) {
  const auto processors = processor_energy(usage);
  if (!processors) return std::nullopt;
  const Energy rest = std::max(*usage.total() - *processors, Energy());
  return saved - rest * (usage.active.count() > 0 ? std::min(lost / usage.active, 1.0) : 0);
}

/// The node contains its parts, so a meter that says otherwise is wrong. An average lags, and a job's shares of the
/// node and of its sockets differ, so a meter that never failed gets some room.
bool node_is_believed(const Usage& usage) {
  const auto node = usage.energy[EnergyDomain::node];
  const auto parts = sum_of(usage.energy, [](EnergyDomain domain) { return !covers_node(domain); });
  if (!node || !parts) return node.has_value();
  if (usage.unmetered[EnergyDomain::node]) return *node >= *parts;
  return usage.apportioned || *node >= *parts / 2;
}

/// Nothing if the tick has left both of a CPU's clocks uncapped. A power limit goes before other reasons.
std::optional<Reason> cause_of_new_cap(const TickView& tick, Cpu cpu) {
  std::optional<Reason> cause;
  for (const auto domain : {tick.node.domain_of[cpu], tick.node.uncore_of[cpu]}) {
    if (domain && tick.node.clocks.in_force()[*domain].cap && cause != Reason::power_limit)
      cause = tick.decision.reasons[*domain];
  }
  return cause;
}

/// True if there was any.
bool add_reasons(const std::array<double, reason_count>& seconds, ReasonTimes& times) {
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    if (seconds.at(i) > 0) times[std::string(name_of(static_cast<Reason>(i)))] += seconds.at(i);
  }
  return std::ranges::max(seconds) > 0;
}

void add_running(const ThreadSample& thread, Seconds elapsed, Usage& usage) {
  usage.busy += thread.busy;
  usage.cycles += thread.cycles;
  usage.stall_cycles += thread.stall_cycles;
  usage.instructions += thread.instructions;
  usage.flops += thread.flops;
  usage.misses += thread.misses;
  if (thread.stall_ratio() >= memory_bound_stall_ratio) usage.memory_bound += elapsed;
}

}  // namespace

bool Usage::counts(EnergyDomain domain) const {
  if (!energy[domain]) return false;
  if (node_is_believed(*this)) return domain == EnergyDomain::node;
  const bool by_parts = energy[EnergyDomain::package] || !energy[EnergyDomain::psys];
  return by_parts ? !covers_node(domain) : domain == EnergyDomain::psys;
}

std::optional<Energy> Usage::total() const {
  const auto sum = sum_of(energy, [this](EnergyDomain domain) { return counts(domain); });
  // A node's meter lags behind those of its GPUs.
  return sum ? std::optional(std::max(*sum, Energy())) : std::nullopt;
}

std::string Usage::scope() const {
  std::vector<std::string> names;
  for (const EnergyDomain domain : energy_domains) {
    if (counts(domain)) names.emplace_back(energy_domain_names.of(domain));
  }
  return names.empty() ? "none" : join(names, "+");
}

bool Usage::incomplete() const {
  const bool by_node = node_is_believed(*this);
  return gaps || std::ranges::any_of(energy_domains, [&](EnergyDomain domain) {
           if (domain == EnergyDomain::node) return by_node && unmetered[domain];
           return unmetered[domain] && (energy[domain] || (domain == EnergyDomain::gpu && !by_node));
         });
}

std::optional<Energy> Usage::estimated_saving(const CapEffects& part) const {
  if (!touched) return Energy();
  return saved_unknown ? std::nullopt : net_saving(*this, part.saved, part.lost);
}

std::optional<Energy> Usage::survey_saving(std::size_t budget) const {
  if (prospect.covered <= Seconds() || prospect.covered < active * least_surveyed_share) return std::nullopt;
  return net_saving(*this, prospect.saved.at(budget), prospect.lost.at(budget));
}

std::optional<double> Usage::estimated_slowdown(const CapEffects& part) const {
  if (lost_unknown) return std::nullopt;
  const Seconds cost = part.touched ? part.lost + part.interrupted : part.lost;
  return part.active > cost ? cost / (part.active - cost) : 0;
}

UsageCounter::UsageCounter(const TickView& tick)
    : tick_(tick), sockets_(tick.sample.socket_power.size()), socket_of_(tick.sample.threads.size()) {
  for (const Core& core : tick.node.topology.cores) {
    for (const Cpu cpu : core.cpus) {
      socket_of_[cpu] = core.socket;
      if (!tick.sample.threads[cpu].active(tick.sample.elapsed)) continue;
      if (tick.capped(cpu)) sockets_[core.socket].capped += 1;
      if (tick.decision.effects.time_lost[cpu] > 0) sockets_[core.socket].slowed += 1;
    }
  }
  for (const EnergyReading& reading : tick.node.counters.meters().readings()) {
    if (!reading.socket || *reading.socket >= sockets_.size()) continue;
    // While a phase is new, its effect on power is unknown, and nothing is claimed.
    const double ratio = tick.decision.effects.uncapped_energy_ratio[*reading.socket].value_or(1);
    sockets_[*reading.socket].saving += reading.added * (ratio - 1);
  }
}

ThreadSample UsageCounter::add(const CpuSet& cpus, Usage& usage) const {
  const Seconds elapsed = tick_.sample.elapsed;
  const std::vector<Prospect>& prospects = tick_.decision.effects.prospects;
  ThreadSample uncapped;
  for (const Core& core : tick_.node.topology.cores) {
    for (const Cpu cpu : core.cpus) {
      if (!cpus.contains(cpu)) continue;
      if (!prospects.empty()) usage.prospect.add(prospects[cpu]);
      const ThreadSample& thread = tick_.sample.threads[cpu];
      if (!thread.active(elapsed)) continue;
      add_running(thread, elapsed, usage);
      add(cpu, 1, usage);
      if (tick_.capped(cpu)) add_capping(cpu, usage);
      if (!tick_.capped(cpu)) uncapped += thread;
    }
  }
  add_causes(cpus, usage);
  add_hindrances(cpus, usage);
  return uncapped;
}

void UsageCounter::add_causes(const CpuSet& cpus, Usage& usage) const {
  const Seconds elapsed = tick_.sample.elapsed;
  std::array<double, reason_count> uncapped{};
  std::array<double, reason_count> capped{};
  for (const Core& core : tick_.node.topology.cores) {
    for (const Cpu cpu : core.cpus) {
      if (!cpus.contains(cpu)) continue;
      // A cap that this tick has set counts too, since the job may end before the next.
      const auto cause = cause_of_new_cap(tick_, cpu);
      usage.touched = usage.touched || tick_.capped(cpu) || cause;
      const ThreadSample& thread = tick_.sample.threads[cpu];
      if (thread.valid && !thread.active(elapsed)) continue;
      if (cause) capped.at(static_cast<std::size_t>(*cause)) += elapsed.count();
      if (tick_.capped(cpu)) continue;
      const auto domain = tick_.node.domain_of[cpu];
      const Reason reason = domain ? tick_.decision.reasons[*domain] : Reason::not_writable;
      uncapped.at(static_cast<std::size_t>(tick_.constraints[cpu].hold.value_or(reason))) += elapsed.count();
    }
  }
  add_reasons(uncapped, usage.uncapped_for);
  if (!add_reasons(capped, usage.capped_for)) return;
  usage.capped_until = usage.elapsed + usage.suspended;
  if (!usage.capped_from) usage.capped_from = usage.capped_until;
  if (capped.at(static_cast<std::size_t>(Reason::power_limit)) > 0 && tick_.power_limit) add_power_limit(usage);
}

void UsageCounter::add_hindrances(const CpuSet& cpus, Usage& usage) const {
  const Sample& sample = tick_.sample;
  bool counted = false;
  bool held = false;
  for (const Cpu cpu : cpus) {
    // A job keeps a CPU that has gone offline.
    if (cpu >= sample.threads.size()) continue;
    const ThreadSample& thread = sample.threads[cpu];
    counted = counted || thread.valid;
    held = held || ((thread.active(sample.elapsed) || !thread.valid) && held_down(cpu, usage));
  }
  usage.counted = usage.counted || counted;
  // The first sample may have begun before the job.
  if (!counted) usage.uncounted = std::min(usage.uncounted + sample.elapsed, usage.elapsed);
  if (held) usage.held_down = std::min(usage.held_down + sample.elapsed, usage.elapsed);
}

/// Another writer or the kernel shows in the limit. Firmware that throttles shows only in the clock.
bool UsageCounter::held_down(Cpu cpu, const Usage& usage) const {
  const Node& node = tick_.node;
  const auto domain = node.domain_of[cpu];
  if (!domain || tick_.constraints[cpu].hold == Reason::job_cpu_freq) return false;
  if (node.clocks.held_by_another(*domain)) return true;
  const ClockDomain& own = node.clocks.domains()[*domain];
  Frequency least = std::min(own.baseline, node.nominal.value_or(own.baseline)) * least_share_of_nominal;
  // A cap can linger after it was lifted.
  if (usage.touched && !own.steps.empty()) least = std::min(least, own.steps.back() * least_share_of_cap);
  const ThreadSample& thread = tick_.sample.threads[cpu];
  return thread.valid && thread.busy > tick_.sample.elapsed * 0.9 && thread.clock() < least;
}

/// The governor learns nothing under a power limit, so it cannot say what that cost.
void UsageCounter::add_power_limit(Usage& usage) const {
  usage.power_limited += tick_.sample.elapsed;
  usage.lost_unknown = usage.saved_unknown = true;
  const Order limit{.reason = tick_.power_limit->reason, .limit_w = tick_.power_limit->limit_w};
  std::erase(usage.power_limits, limit);
  if (usage.power_limits.size() >= most_power_limits) usage.power_limits.erase(usage.power_limits.begin());
  usage.power_limits.push_back(limit);
}

/// A rank at full speed loses time too, by waiting for a capped one. If its whole socket does, that costs energy.
void UsageCounter::add(Cpu cpu, double share, CapEffects& effects) const {
  const Sample& sample = tick_.sample;
  if (cpu >= sample.threads.size() || !sample.threads[cpu].active(sample.elapsed)) return;
  const Socket& socket = sockets_[socket_of_[cpu]];
  const double lost = std::max(tick_.decision.effects.time_lost[cpu], 0.0);
  effects.active += sample.elapsed * share;
  effects.interrupted += sample.overhead * share;
  effects.lost += sample.elapsed * lost * share;
  if (socket.capped == 0 && lost > 0) effects.saved += socket.saving * share / socket.slowed;
  if (!tick_.capped(cpu)) return;
  effects.touched = true;
  effects.saved += socket.saving * share / socket.capped;
}

void UsageCounter::add_capping(Cpu cpu, Usage& usage) const {
  const Effects& effects = tick_.decision.effects;
  usage.capped += tick_.sample.elapsed;
  usage.capped_until = usage.elapsed + usage.suspended;
  if (const Cap core = tick_.cap_of(cpu)) {
    usage.core_capped += tick_.sample.elapsed;
    usage.core_cap_cycles += core->si() * tick_.sample.elapsed.count();
    usage.baseline_cycles +=
        tick_.node.clocks.domains()[*tick_.node.domain_of[cpu]].baseline.si() * tick_.sample.elapsed.count();
  }
  if (const Cap uncore = tick_.uncore_cap_of(cpu)) {
    usage.uncore_capped += tick_.sample.elapsed;
    usage.uncore_cycles += uncore->si() * tick_.sample.elapsed.count();
  }
  usage.lost_unknown = usage.lost_unknown || !effects.known;
  usage.saved_unknown = usage.saved_unknown || !effects.known;
}

}  // namespace ecos
