#pragma once

#include <memory>

#include "ecos/counters/gpus/card.hpp"

namespace ecos {

/// Finds NVIDIA's cards through the driver's own library, if the node has it. Any call to it may hang, so each card is
/// asked on a thread of its own.
class NvidiaCards {
 public:
  NvidiaCards();

  /// Starts a search, unless one is still under way.
  void search();
  /// Whether all searches were done within the time.
  bool await(Seconds timeout) const;
  /// In NVML's order. One that has not answered has no meter.
  std::vector<Card> found() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace ecos
