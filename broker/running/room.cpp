#include "ecos/broker/running/room.hpp"

#include <algorithm>
#include <map>

namespace ecos::broker {
namespace {

using JobList = std::vector<const slurm::ListedJob*>;

bool starts_without(const slurm::ListedJob& waiting, std::span<const slurm::Node> nodes, const JobList& gone) {
  std::map<std::string_view, std::int64_t> freed;
  for (const slurm::ListedJob* job : gone) {
    for (const std::string& node : job->nodes) freed[node] += (job->cpus + job->node_count - 1) / job->node_count;
  }
  return std::ranges::any_of(waiting.partitions, [&](const std::string& partition) {
    std::int64_t usable = 0;
    for (const slurm::Node& node : nodes) {
      if (node.health != slurm::NodeHealth::up || std::ranges::count(node.partitions, partition) == 0) continue;
      const std::int64_t free = node.free_cores + freed[node.name];
      usable += free >= (waiting.exclusive ? node.cores : (waiting.cpus + waiting.node_count - 1) / waiting.node_count)
                    ? 1
                    : 0;
    }
    return usable >= waiting.node_count;
  });
}

}  // namespace

JobList jobs_in_the_way(const slurm::ListedJob& waiting, std::span<const slurm::Node> nodes,
                        std::vector<Movable> movable) {
  std::erase_if(movable, [&](const Movable& each) {
    return each.job->node_count > waiting.node_count || (!waiting.exclusive && each.job->cpus >= waiting.cpus);
  });
  std::ranges::stable_sort(movable, std::greater(), &Movable::cost);
  JobList gone;
  for (const Movable& each : movable) gone.push_back(each.job);
  if (!starts_without(waiting, nodes, gone)) return {};
  // The dearest stay, wherever the others are enough.
  for (const Movable& each : movable) {
    JobList fewer = gone;
    std::erase(fewer, each.job);
    if (starts_without(waiting, nodes, fewer)) gone = std::move(fewer);
  }
  return gone;
}

}  // namespace ecos::broker
