#include "ecos/ecosd/books/holders.hpp"

#include <algorithm>

namespace ecos {

CardShares card_shares(std::span<const GpuSlot> slots, const Node& node) {
  const auto readings = node.counters.meters().readings();
  CardShares shares;
  if (node.counters.cards().empty()) return shares;
  shares.of_reading.resize(readings.size());
  for (const GpuSlot& slot : slots) {
    const Card* card = find_card(node.counters.cards(), slot.position, slot.file);
    const auto reading = card ? std::ranges::find(readings, card->address, &EnergyReading::card) : readings.end();
    if (card == nullptr || reading == readings.end()) {
      shares.unmetered = true;
      continue;
    }
    double& share = shares.of_reading[static_cast<std::size_t>(reading - readings.begin())];
    share = std::min(share + 1 / static_cast<double>(card->instances), 1.0);
  }
  return shares;
}

Holders::Holders(const Node& node, std::span<const Job> jobs)
    : cpus_(node.topology.cpu_limit()), cards_held_(node.counters.meters().readings().size()) {
  for (const Job& job : jobs) {
    const int claim = claims_.emplace_back(job.holds_cpus() ? 1 + static_cast<int>(job.running()) : 0);
    for (const Cpu cpu : job.cpus) {
      // A job keeps a CPU that has gone offline.
      if (cpu >= cpus_.size() || claim == 0) break;
      if (claim > cpus_[cpu].claim) cpus_[cpu] = {claim, 0};
      if (claim == cpus_[cpu].claim) ++cpus_[cpu].holders;
    }
  }
  find_sole(node, jobs);
  share_cards(node, jobs);
}

void Holders::find_sole(const Node& node, std::span<const Job> jobs) {
  const auto strongest = std::ranges::max_element(claims_);
  if (strongest == claims_.end() || *strongest == 0) return;
  const auto job = static_cast<std::size_t>(strongest - claims_.begin());
  for (const Core& core : node.topology.cores) {
    for (const Cpu cpu : core.cpus) {
      const bool own = jobs[job].cpus.contains(cpu) && cpus_[cpu].holders == 1;
      if (!own && (is_held(cpu) || !jobs[job].whole_node)) return;
    }
  }
  sole_ = job;
}

void Holders::share_cards(const Node& node, std::span<const Job> jobs) {
  const auto readings = node.counters.meters().readings();
  cards_.resize(jobs.size());
  if (node.counters.cards().empty()) return;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Job& job = jobs[i];
    if (!job.started()) continue;
    if (job.gpus) cards_[i] = card_shares(*job.gpus, node);
    // An older plugin says only that the job has GPUs.
    const bool unnamed = !job.gpus && job.facts.gpus;
    if (sole_ == i && (unnamed || job.gpus_come_with_node)) {
      cards_[i].of_reading.resize(readings.size());
      std::ranges::transform(readings, cards_[i].of_reading.begin(),
                             [](const EnergyReading& reading) { return reading.card.empty() ? 0 : 1; });
    } else if (unnamed) {
      cards_[i].unmetered = true;
    }
    for (std::size_t card = 0; card < cards_[i].of_reading.size(); ++card)
      cards_held_[card] += cards_[i].of_reading[card];
  }
  for (CardShares& shares : cards_) {
    for (std::size_t card = 0; card < shares.of_reading.size(); ++card)
      shares.of_reading[card] /= std::max(cards_held_[card], 1.0);
  }
  for (double& held : cards_held_) held = std::min(held, 1.0);
}

}  // namespace ecos
