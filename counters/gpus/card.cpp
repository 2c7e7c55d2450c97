#include "ecos/counters/gpus/card.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "ecos/files/files.hpp"

namespace ecos {
namespace {

/// Where Intel has both, energy1 is the card and energy2 only its package.
std::optional<Meter> hwmon_meter(const std::string& chip, const std::string& address) {
  for (const std::string_view name : {"energy1_input", "energy2_input", "power1_average", "power1_input"}) {
    const std::string path = fmt::format("{}/{}", chip, name);
    const auto format = name.starts_with("energy") ? Meter::Format::microjoules : Meter::Format::microwatts;
    if (exists(path)) return Meter{"hwmon", EnergyDomain::gpu, std::nullopt, path, format, {}, address};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Card> discover_hwmon_cards(const std::string& sys) {
  std::map<std::string, Card> by_address;
  for (const std::string& entry : list_directory(sys + "/class/hwmon")) {
    const std::string chip = fmt::format("{}/class/hwmon/{}", sys, entry);
    const auto name = read_attribute(chip + "/name");
    // The chips i915_gtN are parts of a card.
    if (name != "amdgpu" && name != "i915" && name != "xe") continue;
    std::error_code no_link;
    const std::string device = std::filesystem::read_symlink(chip + "/device", no_link).filename();
    Card card{.address = no_link ? entry : device};
    for (const std::string& file : list_directory(chip + "/device/drm")) card.files.push_back("/dev/dri/" + file);
    card.meter = hwmon_meter(chip, card.address);
    by_address.emplace(card.address, card);
  }
  std::vector<Card> cards;
  for (auto& [address, card] : by_address) {
    // The second die of an MI250 has no meter, and the first one's covers both.
    if (!card.meter && !cards.empty() && cards.back().meter && cards.back().instances == 1) {
      cards.back().files.insert(cards.back().files.end(), card.files.begin(), card.files.end());
      cards.back().instances = 2;
    } else {
      cards.push_back(std::move(card));
    }
  }
  return cards;
}

std::vector<Card> discover_cray_cards(const std::string& sys) {
  std::vector<Card> cards;
  while (true) {
    const std::string name = fmt::format("accel{}", cards.size());
    const std::string path = fmt::format("{}/cray/pm_counters/{}_energy", sys, name);
    if (!exists(path)) return cards;
    cards.push_back(
        {name, {}, 1, Meter{"cray", EnergyDomain::gpu, std::nullopt, path, Meter::Format::joules, {}, name}});
  }
}

const Card* find_card(std::span<const Card> cards, std::int64_t position, const std::string& file) {
  for (const Card& card : cards) {
    if (std::ranges::count(card.files, file) > 0) return &card;
  }
  for (const Card& card : cards) {
    if (position >= 0 && std::cmp_less(position, card.instances)) return &card;
    position -= static_cast<std::int64_t>(card.instances);
  }
  return nullptr;
}

}  // namespace ecos
