#include <cmath>

#include "ecos/base/json.hpp"
#include "ecos/broker/wait/forest.hpp"

namespace ecos::broker {

Result<Forest> Forest::from_model(std::string_view json) {
  try {
    const Json model = Json::parse(json);
    Forest forest;
    for (const Json& tree : model.at("learner").at("gradient_booster").at("model").at("trees")) {
      std::vector<Node>& nodes = forest.trees_.emplace_back(tree.at("left_children").size());
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        Node& node = nodes[i];
        tree.at("split_conditions").at(i).get_to(node.value);
        tree.at("split_indices").at(i).get_to(node.feature);
        tree.at("left_children").at(i).get_to(node.below);
        tree.at("right_children").at(i).get_to(node.above);
        node.unknown = tree.at("default_left").at(i).get<int>() != 0 ? node.below : node.above;
      }
    }
    return forest;
  } catch (const Json::exception& error) {
    return fail("cannot read the trees of this version of XGBoost: {}", error.what());
  }
}

double Forest::predict(std::span<const float> features) const {
  double sum = 0;
  for (const std::vector<Node>& tree : trees_) {
    const Node* node = tree.data();
    while (node->below >= 0) {
      const float value = features[node->feature];
      const std::int32_t side = value < node->value ? node->below : node->above;
      node = &tree[static_cast<std::size_t>(std::isnan(value) ? node->unknown : side)];
    }
    sum += node->value;
  }
  return sum;
}

}  // namespace ecos::broker
