#include "ecos/ecosd/jobs/ledger.hpp"

#include <algorithm>

namespace ecos {
namespace {

/// A CPU weighs its cycles a second, plus this. So an idle socket's energy is shared by the number of CPUs.
constexpr double idle_weight = 1e8;

/// A job's share of each socket, and of the node after them.
struct Shares {
  std::vector<double> parts;
  bool exclusive = true;

  double of(const EnergyReading& reading) const {
    if (exclusive) return 1;
    if (!reading.socket) return parts.back();
    return *reading.socket + 1 < parts.size() ? parts[*reading.socket] : 0;
  }
};

std::vector<Shares> share_out(const Node& node, std::span<const Job> jobs) {
  const Sample& sample = node.counters.last_sample();
  const std::size_t sockets = node.topology.socket_limit();
  std::vector<Shares> shares(jobs.size(), {std::vector<double>(sockets + 1)});
  if (jobs.empty()) return shares;
  std::vector<std::size_t> owners(node.topology.cpu_limit());
  std::vector<std::size_t> socket_of(owners.size());
  std::vector<double> weights(owners.size());
  std::vector<double> sums(sockets + 1);
  for (const Core& core : node.topology.cores) {
    for (const Cpu cpu : core.cpus) {
      const ThreadSample& thread = sample.threads[cpu];
      weights[cpu] = idle_weight + (thread.valid ? thread.cycles / sample.elapsed.count() : 0);
      socket_of[cpu] = core.socket;
      sums[core.socket] += weights[cpu];
      sums.back() += weights[cpu];
    }
  }
  const auto online = [&](Cpu cpu) { return cpu < weights.size() && weights[cpu] > 0; };
  for (const Job& job : jobs) {
    for (const Cpu cpu : job.cpus) {
      if (online(cpu)) ++owners[cpu];
    }
  }
  const auto cpus = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    std::ptrdiff_t alone = 0;
    for (const Cpu cpu : jobs[i].cpus) {
      if (!online(cpu)) continue;
      const double weight = weights[cpu] / static_cast<double>(owners[cpu]);
      shares[i].parts[socket_of[cpu]] += weight / sums[socket_of[cpu]];
      shares[i].parts.back() += weight / sums.back();
      if (owners[cpu] == 1) ++alone;
    }
    shares[i].exclusive = alone == cpus;
  }
  return shares;
}

void credit(DomainEnergy& to, EnergyDomain domain, Energy energy) {
  std::optional<Energy>& sum = to.at(static_cast<std::size_t>(domain));
  sum = sum.value_or(Energy()) + energy;
}

/// Returns what no job got.
Energy hand_out(const EnergyReading& reading, Energy energy, bool gap, std::span<const Shares> shares,
                std::span<Job> jobs) {
  Energy rest = energy;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!jobs[i].started()) continue;
    Usage& usage = jobs[i].usage;
    const double share = shares[i].of(reading);
    usage.apportioned = usage.apportioned || !shares[i].exclusive;
    const auto domain = static_cast<std::size_t>(reading.domain);
    if (gap && share > 0) usage.unmetered.at(domain) = true;
    // It takes a moment to know that a counter stands still.
    if (reading.silent && usage.energy.at(domain) == Energy()) usage.energy.at(domain).reset();
    if (reading.up || energy.si() > 0) credit(usage.energy, reading.domain, energy * share);
    rest = rest - energy * share;
  }
  return std::max(rest, Energy());
}

}  // namespace

void Ledger::settle(std::span<const EnergyReading> readings, const Node& node, std::span<Job> jobs) {
  settled_.resize(readings.size());
  const std::vector<Shares> shares = share_out(node, jobs);
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const EnergyReading& reading = readings[i];
    const Settled before = settled_[i];
    settled_[i] = {std::max(before.total, reading.total), std::max(before.gaps, reading.gaps)};
    const bool gap = reading.gaps > before.gaps || !reading.up;
    const Energy rest = hand_out(reading, settled_[i].total - before.total, gap, shares, jobs);
    if (reading.up || rest.si() > 0) credit(unallocated_, reading.domain, rest);
  }
  // A meter may yet appear.
  for (std::size_t domain = 0; domain < unallocated_.size(); ++domain) {
    if (std::ranges::count(readings, static_cast<EnergyDomain>(domain), &EnergyReading::domain) > 0) continue;
    for (Job& job : jobs) job.usage.unmetered.at(domain) = job.usage.unmetered.at(domain) || job.started();
  }
}

void Ledger::settle_missed(std::span<const std::optional<Energy>> missed, const Node& node, std::span<Job> jobs) {
  const std::vector<Shares> shares = share_out(node, jobs);
  const auto readings = node.counters.meters().readings();
  for (std::size_t i = 0; i < readings.size(); ++i) {
    hand_out(readings[i], missed[i].value_or(Energy()), !missed[i], shares, jobs);
  }
}

void Ledger::take_back(const Usage& usage, const Usage& kept) {
  for (std::size_t i = 0; i < unallocated_.size(); ++i) {
    if (!usage.energy.at(i)) continue;
    credit(unallocated_, static_cast<EnergyDomain>(i), *usage.energy.at(i) - kept.energy.at(i).value_or(Energy()));
  }
}

}  // namespace ecos
