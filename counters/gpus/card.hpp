#pragma once

#include <span>

#include "ecos/counters/energy/meter.hpp"

namespace ecos {

struct Card {
  /// On the PCI bus, or Cray's "accel0".
  std::string address;
  /// Its device files.
  std::vector<std::string> files;
  /// How many GPUs Slurm sees in it: its MIG instances, or its dies.
  std::size_t instances = 1;
  /// Nothing for one that does not answer.
  std::optional<Meter> meter;
};

/// AMD's and Intel's cards under `sys`, and the accelerators that a Cray node lists.
std::vector<Card> discover_hwmon_cards(const std::string& sys);
std::vector<Card> discover_cray_cards(const std::string& sys);

/// The card with that device file, or else the one at that position of all cards' instances.
const Card* find_card(std::span<const Card> cards, std::int64_t position, const std::string& file);

}  // namespace ecos
