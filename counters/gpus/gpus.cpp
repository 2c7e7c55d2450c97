#include "ecos/counters/gpus/gpus.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"

namespace ecos {
namespace {

constexpr Seconds nvidia_patience{0.5};
constexpr Seconds nvidia_search_period{30};

bool is_metered(const Card& card) { return card.meter.has_value(); }

}  // namespace

Gpus::Gpus(std::string sys) : sys_(std::move(sys)), next_search_(after(steady_now(), nvidia_search_period)) {
  nvidia_.search();
  nvidia_.await(nvidia_patience);
  refresh();
}

void Gpus::refresh() {
  if (by_cray_) return;
  cards_ = nvidia_.found();
  // NVML's order is usually the bus's, so a card that does not tell its address keeps its place.
  for (std::size_t i = 0; i < cards_.size(); ++i) {
    if (cards_[i].address.empty()) cards_[i].address = (i > 0 ? cards_[i - 1].address : "") + '+';
  }
  // Beside NVIDIA's cards, another vendor's drives a display.
  if (cards_.empty()) cards_ = discover_hwmon_cards(sys_);
  std::ranges::sort(cards_, {}, &Card::address);
  if (std::ranges::none_of(cards_, is_metered) && nvidia_.await(Seconds(0))) {
    std::vector<Card> cray = discover_cray_cards(sys_);
    by_cray_ = !cray.empty();
    if (by_cray_) cards_ = std::move(cray);
  }
  if (steady_now() < next_search_) return;
  next_search_ = after(steady_now(), nvidia_search_period);
  nvidia_.search();
}

std::vector<Meter> Gpus::with(std::vector<Meter> meters) const {
  for (const Card& card : cards_) {
    if (card.meter) meters.push_back(*card.meter);
  }
  return meters;
}

void Gpus::add_faults(Faults& faults) const {
  const auto metered = std::ranges::count_if(cards_, is_metered);
  if (metered == std::ssize(cards_)) return;
  faults.push_back({"gpu_unmetered", Severity::warning,
                    fmt::format("only {} of {} GPUs tell their energy", metered, cards_.size()),
                    "see the kernel log and the vendor's tool; jobs on the others are marked as having gaps"});
}

}  // namespace ecos
