#include "ecos/ecosd/books/ledger.hpp"

#include <algorithm>

namespace ecos {

/// What the meters gained in one settlement.
struct Ledger::Gains {
  struct Gain {
    const EnergyReading* reading;
    Energy energy;
    /// Some of it went uncounted.
    bool gap = false;

    bool known() const { return reading->up || energy > Energy(); }
  };

  Seconds span{};
  std::vector<Gain> meters;
  ByDomain<bool> known;
  /// The share that was used since this daemon's start.
  ByDomain<double> of_late;

  Parts split(const Node& node, const Holders& holders) const;
  void charge_cpus(const Node& node, const Holders& holders, const Parts& parts, std::size_t index, Job& job) const;
  void charge_cards(const Node& node, const Holders& holders, const Parts& parts, std::size_t index, Job& job) const;
};

namespace {

/// A CPU weighs its cycles a second, plus this. So an idle socket's energy is shared by the number of CPUs.
constexpr double idle_weight = 1e8;
/// For what users are shown of steps: so many cycles a second double what a CPU is taken to draw.
constexpr double doubling_cycle_rate = 2.5e9;

double cycle_rate(const Node& node, Cpu cpu) {
  const Sample& sample = node.counters.last_sample();
  return sample.threads[cpu].valid ? sample.threads[cpu].cycles / sample.elapsed.count() : 0;
}

/// Adds to the CPUs of the socket, or else to all. The CPUs that Slurm keeps from a job on the whole node are left out.
void spread(const Node& node, const Holders& holders, std::optional<std::size_t> socket, const Amounts& amounts,
            Parts& parts) {
  const auto each_cpu = [&](const auto& visit) {
    for (const Core& core : node.topology.cores) {
      if (core.socket != socket.value_or(core.socket)) continue;
      for (const Cpu cpu : core.cpus) {
        if (!holders.sole() || holders.is_held(cpu)) visit(cpu, idle_weight + cycle_rate(node, cpu));
      }
    }
  };
  double sum = 0;
  each_cpu([&](Cpu /*cpu*/, double weight) { sum += weight; });
  if (sum == 0) socket.reset();
  if (sum == 0) each_cpu([&](Cpu /*cpu*/, double weight) { sum += weight; });
  each_cpu([&](Cpu cpu, double weight) { add_share(parts.cpus[cpu], amounts, weight / sum); });
}

bool has_cpu_on(const Node& node, const Job& job, std::optional<std::size_t> socket) {
  return std::ranges::any_of(node.topology.cores, [&](const Core& core) {
    return core.socket == socket.value_or(core.socket) && core.cpus.intersects(job.cpus);
  });
}

/// The steps that name the card, or else the one that is the whole job.
std::vector<std::size_t> steps_on_card(const Node& node, const Job& job, std::size_t card) {
  std::vector<std::size_t> inner;
  std::vector<std::size_t> outer;
  for (const Step& step : job.steps) {
    if (!step.entry) continue;
    if (step.request.whole_job) {
      outer.push_back(*step.entry);
    } else if (!step.request.gpus || job.gpus_come_with_node ||
               card_shares(*step.request.gpus, node).of_reading[card] > 0) {
      inner.push_back(*step.entry);
    }
  }
  return inner.empty() ? outer : inner;
}

}  // namespace

/// A meter for the whole node holds the GPUs too. That part of it goes with the cards, and only the rest with the CPUs.
Parts Ledger::Gains::split(const Node& node, const Holders& holders) const {
  Parts parts{std::vector<Amounts>(node.topology.cpu_limit()), std::vector<Amounts>(meters.size())};
  std::map<std::optional<std::size_t>, Amounts> by_socket;
  for (std::size_t i = 0; i < meters.size(); ++i) {
    const auto& [reading, energy, gap] = meters[i];
    if (reading->card.empty()) {
      by_socket[reading->socket][reading->domain] += energy;
      continue;
    }
    parts.cards[i][EnergyDomain::gpu] = energy;
    if (holders.sole() && holders.card_held(i) == 0) continue;
    for (const EnergyDomain domain : energy_domains) {
      if (!covers_node(domain) || !known[domain]) continue;
      parts.cards[i][domain] = energy;
      by_socket[std::nullopt][domain] += energy * -1;
    }
  }
  for (const auto& [socket, amounts] : by_socket) spread(node, holders, socket, amounts, parts);
  return parts;
}

void Ledger::Gains::charge_cpus(const Node& node, const Holders& holders, const Parts& parts, std::size_t index,
                                Job& job) const {
  Usage& usage = job.usage;
  const auto weight = [&](Cpu cpu) { return span.count() * (1 + cycle_rate(node, cpu) / doubling_cycle_rate); };
  Amounts own;
  for (const Cpu cpu : job.cpus) {
    const double share = holders.share(index, cpu);
    if (share == 0) continue;
    add_share(own, parts.cpus[cpu], share);
    usage.weights.cpus += weight(cpu) * share;
  }
  for (const StepShare& part : job.step_shares) {
    const double share = holders.share(index, part.cpu) * part.share;
    if (share == 0) continue;
    add_share(job.step_usage[part.entry].energy, parts.cpus[part.cpu], share);
    job.step_usage[part.entry].unshown.cpus += weight(part.cpu) * share;
  }

  usage.apportioned = usage.apportioned || holders.sole() != index;
  ByDomain<bool> has_meter;
  for (const auto& [reading, energy, gap] : meters) {
    has_meter[reading->domain] = true;
    if (!reading->card.empty()) continue;
    if (gap && (holders.sole() == index || has_cpu_on(node, job, reading->socket)))
      usage.unmetered[reading->domain] = true;
    // It takes a moment to know that a counter stands still.
    if (reading->silent && usage.energy[reading->domain] == Energy()) usage.energy[reading->domain].reset();
  }
  for (const EnergyDomain domain : energy_domains) {
    if (domain == EnergyDomain::gpu) continue;
    if (known[domain]) credit(usage.energy[domain], own[domain]);
    // A meter may yet appear.
    if (!has_meter[domain]) usage.unmetered[domain] = true;
  }
}

void Ledger::Gains::charge_cards(const Node& node, const Holders& holders, const Parts& parts, std::size_t index,
                                 Job& job) const {
  Usage& usage = job.usage;
  const CardShares& shares = holders.cards(index);
  if (shares.unmetered) usage.unmetered[EnergyDomain::gpu] = true;
  for (std::size_t card = 0; card < shares.of_reading.size(); ++card) {
    const double share = shares.of_reading[card];
    if (share == 0) continue;
    job.cards.insert(meters[card].reading->card);
    usage.gpus_shared = usage.gpus_shared || share < 1 - 1e-9;
    if (meters[card].gap) usage.unmetered[EnergyDomain::gpu] = true;
    if (!meters[card].known()) continue;
    for (const EnergyDomain domain : energy_domains) {
      if (domain == EnergyDomain::gpu || (covers_node(domain) && known[domain]))
        credit(usage.energy[domain], parts.cards[card][domain] * share);
    }
    usage.weights.gpus += span.count() * share;
    if (job.suspended) continue;
    const std::vector<std::size_t> steps = steps_on_card(node, job, card);
    for (const std::size_t entry : steps) {
      const double part = share / static_cast<double>(steps.size());
      add_share(job.step_usage[entry].energy, parts.cards[card], part);
      job.step_usage[entry].unshown.gpus += span.count() * part;
    }
  }
}

void Ledger::resume(Seconds settled_at, std::span<const std::optional<Energy>> missed,
                    const DomainEnergy& unallocated) {
  settled_at_ = std::min(settled_at, settled_at_);
  unallocated_ = unallocated;
  for (const std::optional<Energy> energy : missed) settled_.push_back({energy.value_or(Energy()) * -1, 0, !energy});
}

Ledger::Gains Ledger::take_gains(std::span<const EnergyReading> readings, double part, bool border) {
  settled_.resize(readings.size());
  Gains gains;
  Amounts all;
  Amounts of_late;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const EnergyReading& reading = readings[i];
    Settled& settled = settled_[i];
    const Energy energy = std::max(reading.total - settled.total, Energy()) * part;
    const bool gap = settled.blind || reading.gaps > settled.gaps || !reading.up || (border && reading.stale);
    gains.meters.push_back({&reading, energy, gap});
    gains.known[reading.domain] = gains.known[reading.domain] || gains.meters.back().known();
    settled.total += energy;
    all[reading.domain] += energy;
    of_late[reading.domain] += std::clamp(settled.total, Energy(), energy);
    if (part == 1) settled = {settled.total, std::max(settled.gaps, reading.gaps)};
  }
  for (const EnergyDomain domain : energy_domains)
    gains.of_late[domain] = all[domain] > Energy() ? of_late[domain] / all[domain] : 1;
  return gains;
}

void Ledger::settle(std::span<const EnergyReading> readings, std::span<Job> jobs, std::optional<Seconds> until,
                    bool border) {
  const Seconds now = uptime();
  const Seconds from = settled_at_;
  settled_at_ = std::clamp(until.value_or(now), from, now);
  Gains gains = take_gains(readings, settled_at_ == now ? 1 : (settled_at_ - from) / (now - from), border);
  gains.span = settled_at_ - from;
  const Holders holders(node_, jobs);
  Parts parts = gains.split(node_, holders);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!jobs[i].started()) continue;
    jobs[i].pass_time(gains.span, until.value_or(now));
    if (jobs[i].holds_cpus()) gains.charge_cpus(node_, holders, parts, i, jobs[i]);
    gains.charge_cards(node_, holders, parts, i, jobs[i]);
  }

  Amounts rest;
  for (Cpu cpu = 0; cpu < parts.cpus.size(); ++cpu) {
    if (holders.is_held(cpu)) parts.cpus[cpu] = {};
    add_share(rest, parts.cpus[cpu], 1);
  }
  for (std::size_t card = 0; card < parts.cards.size(); ++card) {
    add_share(parts.cards[card], Amounts(parts.cards[card]), -holders.card_held(card));
    add_share(rest, parts.cards[card], 1);
  }
  free_.add(from, settled_at_, parts);
  for (const EnergyDomain domain : energy_domains) {
    if (gains.known[domain]) add_unallocated(domain, rest[domain], gains.of_late[domain]);
  }
}

void Ledger::reassign(std::span<Job> jobs, Job& job, Seconds since, double share, bool with_gpus) {
  const Holders holders(node_, jobs);
  const auto index = static_cast<std::size_t>(&job - jobs.data());
  const std::vector<double> cards = with_gpus ? holders.cards(index).of_reading : std::vector<double>();
  const Amounts taken = free_.take(since, job.whole_node ? node_.topology.cpus() : job.cpus, cards, share);
  job.usage.gaps = job.usage.gaps || !free_.reaches(since + Seconds(1));
  job.usage.apportioned = job.usage.apportioned || holders.sole() != index;
  for (const EnergyDomain domain : energy_domains) {
    if (taken[domain] == Energy()) continue;
    credit(job.usage.energy[domain], taken[domain]);
    add_unallocated(domain, taken[domain] * -1, 1);
  }
}

void Ledger::take_back(Usage& usage, const Amounts& amounts) {
  for (const EnergyDomain domain : energy_domains) {
    if (!usage.energy[domain]) continue;
    credit(usage.energy[domain], amounts[domain] * -1);
    add_unallocated(domain, amounts[domain], 1);
  }
}

void Ledger::add_unallocated(EnergyDomain domain, Energy energy, double share_of_late) {
  credit(unallocated_[domain], energy);
  credit(of_late_[domain], energy * share_of_late);
}

}  // namespace ecos
