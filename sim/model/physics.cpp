#include "ecos/sim/model/physics.hpp"

#include <algorithm>

namespace ecos::sim {
namespace {

/// Each further busy thread on a core lengthens the others' core time by this much.
constexpr double sibling_cost = 0.6;
/// An idle thread wakes for timers.
constexpr double idle_share = 0.001;

/// Seconds per instruction.
struct Times {
  double core = 0;
  double latency = 0;
  double waiting = 0;
  double misses = 0;
  /// The share of time that the thread is not at a barrier.
  double present = 1;

  double stalled(double queueing) const { return latency + misses * queueing; }
  double total(double queueing) const { return core + waiting + stalled(queueing); }
  double work_rate(double queueing) const { return present / total(queueing); }
};

/// What a slower uncore does, as factors.
struct UncoreEffect {
  double latency = 1;
  double bandwidth = 1;
  double power = 1;
};

UncoreEffect effect_of(const Machine& machine, std::optional<Frequency> clock) {
  if (!machine.uncore || !clock) return {};
  const Machine::Uncore& uncore = *machine.uncore;
  const double share = *clock / uncore.max;
  return {1 + uncore.latency_share * (1 / share - 1), std::min(*clock / uncore.saturating, 1.0),
          1 - uncore.power_share * (1 - share * share)};
}

Times times_of(const Machine& machine, const ThreadLoad& load) {
  const WorkloadPhase& phase = *load.phase;
  const double cycles = phase.cpi * (1 + sibling_cost * static_cast<double>(load.sharing - 1));
  const double latency = phase.misses_per_instruction * machine.memory.latency.count() / phase.parallel_misses;
  const double uncapped = cycles / machine.clocks.all_core.si() + latency;
  const double waiting = load.at_barrier ? 0 : uncapped * phase.waiting / (1 - phase.waiting);
  return {cycles / load.clock.si(), latency * effect_of(machine, load.uncore).latency, waiting,
          phase.misses_per_instruction, 1 - load.at_barrier.value_or(0)};
}

/// The delay per miss that holds the traffic to what the memory delivers.
double queueing_delay(const Machine& machine, std::span<const Times> busy, double bandwidth) {
  double demand = 0;
  for (const Times& times : busy) demand += times.misses * times.work_rate(0);
  if (demand == 0) return 0;
  const double limit = bandwidth / bytes_per_miss / static_cast<double>(machine.memory_domains);
  const double knee = machine.memory.knee;
  const double delivered = demand / std::pow(1 + std::pow(demand / limit, knee), 1 / knee);

  // Newton's method on the time between misses, which is linear in the delay when the threads are alike.
  double delay = 0;
  for (int step = 0; step < 8; ++step) {
    double rate = 0;
    double slope = 0;
    for (const Times& times : busy) {
      const double own = times.misses / times.total(delay);
      rate += times.present * own;
      slope += times.present * own * own;
    }
    delay = std::max(delay + (1 / delivered - 1 / rate) * rate * rate / slope, 0.0);
    if (std::abs(rate / delivered - 1) < 1e-9) break;
  }
  return delay;
}

}  // namespace

Activity Activity::plus(const Activity& rate, Seconds time) const {
  const double t = time.count();
  return {work + rate.work * t,     instructions + rate.instructions * t,
          cycles + rate.cycles * t, stall_cycles + rate.stall_cycles * t,
          misses + rate.misses * t, busy + rate.busy * t,
          flops + rate.flops * t};
}

DomainRates solve(const Machine& machine, std::span<const ThreadLoad> loads) {
  std::vector<Times> busy;
  busy.reserve(loads.size());
  for (const ThreadLoad& load : loads) {
    if (load.phase) busy.push_back(times_of(machine, load));
  }
  const UncoreEffect uncore = effect_of(machine, loads.empty() ? std::nullopt : loads.front().uncore);
  const double queueing = queueing_delay(machine, busy, machine.memory.bandwidth * uncore.bandwidth);

  const Machine::PowerModel& power = machine.power;
  const auto domains = static_cast<double>(machine.memory_domains);
  DomainRates rates{{}, power.uncore * uncore.power / domains, power.dram_idle / domains};
  rates.threads.reserve(loads.size());
  auto times = busy.begin();
  for (const ThreadLoad& load : loads) {
    const double clock = load.clock.si();
    if (!load.phase) {
      const double cycles = clock * idle_share;
      rates.threads.push_back({0, cycles / 2, cycles, cycles / 10, cycles / 1e4, idle_share});
      continue;
    }
    const double work = times->work_rate(queueing);
    const double stalled = times->stalled(queueing) * work;
    const WorkloadPhase& phase = *load.phase;
    const double polls = (times->waiting * work + 1 - times->present) * clock * phase.polling_ipc;
    const double flops = work * phase.flops_per_instruction + polls * phase.polling_flops_per_instruction;
    rates.threads.push_back({work, work + polls, clock, stalled * clock, times->misses * work, 1, flops});

    const double gigahertz = in_gigahertz(load.clock);
    const double traffic = times->misses * work * bytes_per_miss / 1e9;
    const Power core = power.core_linear * gigahertz + power.core_cubic * (gigahertz * gigahertz * gigahertz);
    rates.package +=
        core * (1 - stalled * (1 - power.stalled)) / static_cast<double>(load.sharing) + power.traffic * traffic;
    rates.dram += power.dram_traffic * traffic;
    ++times;
  }
  return rates;
}

}  // namespace ecos::sim
