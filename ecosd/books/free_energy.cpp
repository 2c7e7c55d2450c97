#include "ecos/ecosd/books/free_energy.hpp"

#include <algorithm>

namespace ecos {
namespace {

constexpr Seconds shortest_span{0.5};
/// A span covers at most this share of its age. Only the span in which a job began is split by time alone.
constexpr double span_share_of_age = 1.0 / 16;
constexpr Seconds longest_memory = std::chrono::days(32);

float in_joules(float value) { return value; }
float in_joules(Energy value) { return static_cast<float>(value.si()); }

/// A node that is full takes no memory.
template <class T>
void add_slots(std::vector<ByDomain<float>>& sums, const std::vector<ByDomain<T>>& more) {
  for (std::size_t i = more.size(); i-- > 0;) {
    if (more[i].values == ByDomain<T>().values) continue;
    sums.resize(std::max(sums.size(), i + 1));
    for (const EnergyDomain domain : energy_domains) sums[i][domain] += in_joules(more[i][domain]);
  }
}

}  // namespace

void FreeEnergy::add(Seconds from, Seconds to, const Parts& parts) {
  if (spans_.empty() || spans_.back().to - spans_.back().from >= shortest_span) {
    thin_out();
    spans_.push_back({from, to});
  }
  spans_.back().to = to;
  add_slots(spans_.back().cpus, parts.cpus);
  add_slots(spans_.back().cards, parts.cards);
}

void FreeEnergy::thin_out() {
  if (spans_.empty()) return;
  const Seconds now = spans_.back().to;
  std::erase_if(spans_, [&](const Span& span) { return now - span.to > longest_memory; });
  for (auto span = spans_.begin(); span + 1 != spans_.end();) {
    const auto next = span + 1;
    if (next->to - span->from > (now - next->to) * span_share_of_age) {
      ++span;
      continue;
    }
    span->to = next->to;
    add_slots(span->cpus, next->cpus);
    add_slots(span->cards, next->cards);
    spans_.erase(next);
  }
}

Amounts FreeEnergy::take(Seconds since, const CpuSet& cpus, std::span<const double> cards, double share) {
  Amounts taken;
  const auto take_from = [&](Slots& slots, std::size_t slot, double part) {
    if (slot >= slots.size()) return;
    for (const EnergyDomain domain : energy_domains) {
      taken[domain] += joules(static_cast<double>(slots[slot][domain]) * part);
      slots[slot][domain] *= static_cast<float>(1 - part);
    }
  };
  for (Span& span : spans_) {
    if (span.to <= since) continue;
    const double part = share * (span.from >= since ? 1 : (span.to - since) / (span.to - span.from));
    for (const Cpu cpu : cpus) take_from(span.cpus, cpu, part);
    for (std::size_t card = 0; card < cards.size(); ++card) take_from(span.cards, card, part * cards[card]);
  }
  return taken;
}

}  // namespace ecos
