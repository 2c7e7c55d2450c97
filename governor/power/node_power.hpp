#pragma once

#include <optional>
#include <vector>

#include "ecos/base/sample.hpp"
#include "ecos/base/topology.hpp"

namespace ecos {

/// The whole node's power in each sample: by its own meter, else that of its sockets, its GPUs and the platform.
///
/// A node's meter can lag by seconds, and a controller that followed it would swing. So the other meters tell the
/// changes, and the node's only how much the rest draws.
class NodePower {
 public:
  struct Reading {
    Power power;
    /// Whether it is of this very sample.
    bool prompt = true;
  };

  NodePower(const Topology& topology, std::optional<Power> platform);

  std::optional<Reading> read(const Sample& sample);

 private:
  std::vector<std::size_t> sockets_;
  Power rest_;
  /// Samples in which both kinds of meter were read.
  double comparisons_ = 0;
};

}  // namespace ecos
