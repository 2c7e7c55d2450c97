#pragma once

#include <deque>
#include <set>

#include "ecos/base/json.hpp"
#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/node/file_tree.hpp"

namespace ecos::sim {

/// GPUs as their vendor shows them: AMD's and Intel's in hwmon, and NVIDIA's to the stand-in for its library. A card is
/// busy while someone who has written to /sys/class/ecos-sim/gpus/N/busy keeps that open.
class GpuFiles {
 public:
  GpuFiles(FileTree& tree, const NodeModel& model);

  /// "lost", "ok", "reset", or how long a call takes.
  Result<> inject(std::string_view card, std::string_view fault);
  Power total_power() const;
  Json truth() const;

 private:
  struct Card {
    std::string address;
    std::set<TreeEntry::Handle> users;
    /// Up to `since`.
    Energy energy;
    Seconds since{};
    Energy origin;
    bool lost = false;
    Seconds delay{};
  };

  Power power(const Card& card) const;
  Energy energy(const Card& card) const { return card.energy + power(card) * (model_.time() - card.since); }
  static void add_meter(TreeEntry& file, const Card& card, std::function<std::string()> text);
  void add_vendors_files(FileTree& tree, std::size_t number);

  const NodeModel& model_;
  /// In the order of the bus.
  std::deque<Card> cards_;
};

}  // namespace ecos::sim
