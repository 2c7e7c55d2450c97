#include "ecos/broker/order/critical_path.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace ecos::broker {
namespace {

struct RemainingPaths {
  std::vector<double> lengths;
  /// The most tasks on any way to the end. It puts a parent that takes no time before its children.
  std::vector<std::size_t> depths;
};

/// Goes from the last tasks back to the first.
RemainingPaths walk_back(std::span<const double> durations, std::span<const std::vector<std::size_t>> parents) {
  std::vector<std::size_t> open_children(parents.size());
  for (const auto& own : parents) {
    for (const std::size_t parent : own) ++open_children[parent];
  }
  std::vector<std::size_t> ready;
  for (std::size_t task = 0; task < parents.size(); ++task) {
    if (open_children[task] == 0) ready.push_back(task);
  }
  RemainingPaths paths{std::vector<double>(parents.size()), std::vector<std::size_t>(parents.size())};
  for (std::size_t next = 0; next < ready.size(); ++next) {
    const std::size_t task = ready[next];
    paths.lengths[task] += std::max(durations[task], 0.0);
    for (const std::size_t parent : parents[task]) {
      paths.lengths[parent] = std::max(paths.lengths[parent], paths.lengths[task]);
      paths.depths[parent] = std::max(paths.depths[parent], paths.depths[task] + 1);
      if (--open_children[parent] == 0) ready.push_back(parent);
    }
  }
  return ready.size() == parents.size() ? paths : RemainingPaths{};
}

}  // namespace

std::vector<double> remaining_paths(std::span<const double> durations,
                                    std::span<const std::vector<std::size_t>> parents) {
  return walk_back(durations, parents).lengths;
}

std::vector<std::size_t> critical_order(std::span<const double> durations,
                                        std::span<const std::vector<std::size_t>> parents) {
  const RemainingPaths paths = walk_back(durations, parents);
  std::vector<std::size_t> order(paths.lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t task) { return std::pair(paths.lengths[task], paths.depths[task]); });
  return order;
}

std::vector<std::size_t> find_cycle(std::span<const std::vector<std::size_t>> parents) {
  enum class Mark : std::uint8_t { fresh, on_path, done };
  std::vector<Mark> marks(parents.size());
  std::vector<std::size_t> tried(parents.size());
  std::vector<std::size_t> path;
  for (std::size_t next = 0; next < parents.size() || !path.empty();) {
    if (!path.empty() && tried[path.back()] == parents[path.back()].size()) {
      marks[path.back()] = Mark::done;
      path.pop_back();
      continue;
    }
    const std::size_t task = path.empty() ? next++ : parents[path.back()][tried[path.back()]++];
    if (marks[task] == Mark::on_path) return {std::ranges::find(path, task), path.end()};
    if (marks[task] == Mark::done) continue;
    marks[task] = Mark::on_path;
    path.push_back(task);
  }
  return {};
}

}  // namespace ecos::broker
