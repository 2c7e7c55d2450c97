#pragma once

#include "ecos/counters/gpus/nvidia.hpp"

namespace ecos {

/// The node's GPUs, of any vendor. ECOS only reads them.
class Gpus {
 public:
  /// Waits a moment for NVIDIA's library. A card that takes longer is found later.
  explicit Gpus(std::string sys);

  /// Takes in what has changed, without waiting.
  void refresh();
  /// In the order of the PCI bus.
  std::span<const Card> cards() const { return cards_; }
  /// The node's other meters, and then the cards'.
  std::vector<Meter> with(std::vector<Meter> meters) const;
  void add_faults(Faults& faults) const;

 private:
  std::string sys_;
  NvidiaCards nvidia_;
  SteadyTime next_search_;
  std::vector<Card> cards_;
  /// Cray's counters repeat the vendors' own, so once they serve, they stay.
  bool by_cray_ = false;
};

}  // namespace ecos
