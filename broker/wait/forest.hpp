#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::broker {

struct ForestExample {
  std::span<const float> features;
  double target = 0;
  /// The true value is `target` or more.
  bool at_least = false;
  double weight = 1;
};

/// Boosted trees for a median. XGBoost grows them; they are walked here, since a call into it for a single row costs
/// more than the walk.
class Forest {
 public:
  /// The same examples and seed give the same trees. There must be an example.
  static Result<Forest> grow(std::span<const ForestExample> examples, int seed);

  double predict(std::span<const float> features) const;

 private:
  struct Node {
    /// The threshold, or a leaf's output.
    float value = 0;
    std::uint32_t feature = 0;
    /// Places in the tree; negative in a leaf.
    std::int32_t below = -1;
    std::int32_t above = -1;
    std::int32_t unknown = -1;
  };

  static Result<Forest> from_model(std::string_view json);

  std::vector<std::vector<Node>> trees_;
};

}  // namespace ecos::broker
