#include "ecos/broker/pilot/schedule/cores.hpp"

#include <algorithm>

namespace ecos::broker {

std::int64_t cores_in(std::span<const slurm::Share> shares) {
  std::int64_t cores = 0;
  for (const slurm::Share& share : shares) cores += share.cores;
  return cores;
}

CorePool::CorePool(const Shares& nodes) : total_(cores_in(nodes)), free_(total_) {
  for (const slurm::Share& node : nodes) {
    nodes_.push_back({node.node, node.cores, node.cores});
    widest_ = std::max(widest_, node.cores);
  }
}

bool CorePool::could_hold(const TaskShape& shape) const {
  if (!shape.nodes) return shape.cores.least <= (shape.threads ? widest_ : total_);
  return std::ranges::count_if(nodes_, [&](const Node& node) { return node.cores >= shape.cores.least; }) >=
         shape.nodes->least;
}

Shares CorePool::find(const TaskShape& shape, double share) const {
  if (free_ < shape.least_cores()) return {};
  const std::int64_t wanted = std::clamp<std::int64_t>(std::llround(std::ceil(share)), shape.least_cores(),
                                                       std::min(shape.most_cores(), free_));
  if (shape.nodes) return on_counted_nodes(shape, wanted);
  // A program that starts once can use several nodes only if it is made for that, and then it asks for more than one
  // has.
  if (shape.threads || (!shape.ranks && wanted <= widest_)) return on_one_node(shape, share);
  return on_any_nodes(wanted);
}

Shares CorePool::on_one_node(const TaskShape& shape, double share) const {
  const bool fixed = shape.is_fixed() || share <= static_cast<double>(shape.cores.least);
  const Node* best = nullptr;
  for (const Node& node : nodes_) {
    // The fullest node that will do leaves others whole, for large tasks or to be given back.
    if (node.free >= shape.cores.least &&
        (best == nullptr || (fixed ? node.free < best->free : node.free > best->free)))
      best = &node;
  }
  if (best == nullptr) return {};
  // The node is split evenly among about as many tasks as it has shares for, and the first get what is left over.
  const auto room = static_cast<double>(best->free);
  const std::int64_t even = fixed ? 0 : std::llround(std::ceil(room / std::max(std::round(room / share), 1.0)));
  return {{best->name, std::clamp(even, shape.cores.least, shape.cores.most)}};
}

std::vector<const CorePool::Node*> CorePool::by_free_cores() const {
  std::vector<const Node*> sorted;
  for (const Node& node : nodes_) {
    if (node.free > 0) sorted.push_back(&node);
  }
  std::ranges::stable_sort(sorted, std::greater(), &Node::free);
  return sorted;
}

Shares CorePool::on_any_nodes(std::int64_t cores) const {
  Shares shares;
  for (const Node* node : by_free_cores()) {
    if (cores > 0) cores -= shares.emplace_back(slurm::Share{node->name, std::min(node->free, cores)}).cores;
  }
  return shares;
}

Shares CorePool::on_counted_nodes(const TaskShape& shape, std::int64_t cores) const {
  std::vector<const Node*> usable = by_free_cores();
  std::erase_if(usable, [&](const Node* node) { return node->free < shape.cores.least; });
  if (std::ssize(usable) < shape.nodes->least) return {};
  const std::int64_t fullest = std::min(shape.cores.most, usable.front()->free);
  const std::int64_t count =
      std::clamp(cores / fullest, shape.nodes->least, std::min(shape.nodes->most, std::ssize(usable)));
  usable.resize(static_cast<std::size_t>(count));
  const std::int64_t each =
      std::clamp(cores / count, shape.cores.least, std::min(shape.cores.most, usable.back()->free));
  Shares shares;
  for (const Node* node : usable) shares.push_back({node->name, each});
  return shares;
}

void CorePool::add_free(const Shares& shares, std::int64_t sign) {
  for (const slurm::Share& share : shares) {
    std::ranges::find(nodes_, share.node, &Node::name)->free += sign * share.cores;
    free_ += sign * share.cores;
  }
}

Words CorePool::nodes() const {
  Words names;
  for (const Node& node : nodes_) names.push_back(node.name);
  return names;
}

Words CorePool::spare_nodes(std::int64_t cores, std::int64_t nodes) const {
  Words spare;
  std::int64_t left = free_;
  for (std::size_t i = nodes_.size(); i-- > 1 && std::ssize(nodes_) - std::ssize(spare) > nodes;) {
    // A task that is still to come may need the widest node.
    const bool needed = left - nodes_[i].cores < cores || (cores > 0 && nodes_[i].cores > nodes_.front().cores);
    if (nodes_[i].free < nodes_[i].cores || needed) continue;
    left -= nodes_[i].cores;
    spare.push_back(nodes_[i].name);
  }
  return spare;
}

void CorePool::remove(const Words& names) {
  widest_ = 0;
  std::erase_if(nodes_, [&](const Node& node) {
    const bool goes = std::ranges::count(names, node.name) > 0;
    total_ -= goes ? node.cores : 0;
    free_ -= goes ? node.cores : 0;
    widest_ = std::max(widest_, goes ? 0 : node.cores);
    return goes;
  });
}

}  // namespace ecos::broker
