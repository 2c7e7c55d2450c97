#pragma once

#include "ecos/broker/pilot/requests.hpp"
#include "ecos/broker/slurm/running/steps.hpp"

namespace ecos::broker {

using Shares = std::vector<slurm::Share>;
std::int64_t cores_in(std::span<const slurm::Share> shares);

/// The cores of an allocation, and which of them are free.
class CorePool {
 public:
  explicit CorePool(const Shares& nodes);

  std::int64_t total() const { return total_; }
  std::int64_t free() const { return free_; }
  /// Whether such a task would fit if no other ran.
  bool could_hold(const TaskShape& shape) const;
  /// Free cores for a task, as near to `share` in number as its shape allows. None if too few are free.
  Shares find(const TaskShape& shape, double share) const;
  void take(const Shares& shares) { add_free(shares, -1); }
  void give(const Shares& shares) { add_free(shares, 1); }

  Words nodes() const;
  /// Idle nodes without which there still are so many free cores and so many nodes. Never the first.
  Words spare_nodes(std::int64_t cores, std::int64_t nodes) const;
  void remove(const Words& names);

 private:
  struct Node {
    std::string name;
    std::int64_t cores = 0;
    std::int64_t free = 0;
  };

  void add_free(const Shares& shares, std::int64_t sign);
  Shares on_one_node(const TaskShape& shape, double share) const;
  Shares on_any_nodes(std::int64_t cores) const;
  Shares on_counted_nodes(const TaskShape& shape, std::int64_t cores) const;
  std::vector<const Node*> by_free_cores() const;

  std::vector<Node> nodes_;
  std::int64_t total_ = 0;
  std::int64_t free_ = 0;
  std::int64_t widest_ = 0;
};

}  // namespace ecos::broker
