#include <algorithm>
#include <set>

#include "ecos/base/text.hpp"
#include "ecos/broker/sites/fill.hpp"

namespace ecos::broker {
namespace {

using NodeIndices = std::vector<std::size_t>;

/// Features that split a partition further than this do not describe its hardware.
constexpr std::size_t most_kinds_in_partition = 8;

/// Nodes of one partition that make a type.
struct NodeKind {
  std::string name;
  const slurm::Partition* partition = nullptr;
  std::vector<std::string> features;
  NodeIndices members;
};

NodeIndices nodes_having(const SiteState& state, const std::string& partition,
                         const std::vector<std::string>& features) {
  NodeIndices found;
  for (std::size_t i = 0; i < state.survey.nodes.size(); ++i) {
    const slurm::Node& node = state.survey.nodes[i];
    const auto has = [&](const std::string& feature) { return std::ranges::binary_search(node.features, feature); };
    if (std::ranges::count(node.partitions, partition) > 0 && std::ranges::all_of(features, has)) found.push_back(i);
  }
  return found;
}

bool names_a_location(const std::string& feature) {
  const std::string name = lower_case(feature);
  return std::ranges::any_of(std::array{"rack", "row", "switch", "leaf", "chassis", "island", "cabinet"},
                             [&](const char* start) { return name.starts_with(start); });
}

std::vector<NodeIndices> split_by_hardware(const SiteState& state, const NodeIndices& nodes, bool by_features) {
  std::map<std::pair<std::int64_t, std::vector<std::string>>, NodeIndices> groups;
  for (const std::size_t index : nodes) {
    std::vector<std::string> features = by_features ? state.survey.nodes[index].features : std::vector<std::string>();
    std::erase_if(features, names_a_location);
    groups[{state.survey.nodes[index].cores, std::move(features)}].push_back(index);
  }
  if (by_features && groups.size() > most_kinds_in_partition) return split_by_hardware(state, nodes, false);
  std::vector<NodeIndices> kinds;
  for (auto& [key, members] : groups) kinds.push_back(std::move(members));
  return kinds;
}

/// Few features that all the members have, and that as few other nodes of the partition have as can be.
std::vector<std::string> telling_features(const SiteState& state, const NodeKind& kind) {
  std::vector<std::string> common = state.survey.nodes[kind.members.front()].features;
  std::erase_if(common, [&](const std::string& feature) {
    return names_a_location(feature) || std::ranges::any_of(kind.members, [&](std::size_t index) {
             return !std::ranges::binary_search(state.survey.nodes[index].features, feature);
           });
  });
  const std::size_t fewest = nodes_having(state, kind.partition->name, common).size();
  for (std::size_t i = common.size(); i-- > 0;) {
    std::vector<std::string> without = common;
    without.erase(without.begin() + static_cast<std::ptrdiff_t>(i));
    if (nodes_having(state, kind.partition->name, without).size() == fewest) common = std::move(without);
  }
  return common;
}

std::vector<NodeKind> discover_node_kinds(const SiteState& state, std::span<const slurm::Partition> partitions) {
  std::vector<NodeKind> kinds;
  std::set<std::string> taken;
  for (const slurm::Partition& partition : partitions) taken.insert(partition.name);
  for (const slurm::Partition& partition : partitions) {
    const std::vector<NodeIndices> groups = split_by_hardware(state, nodes_having(state, partition.name, {}), true);
    for (const NodeIndices& members : groups) {
      NodeKind& kind = kinds.emplace_back(NodeKind{partition.name, &partition, {}, members});
      if (groups.size() == 1) continue;
      kind.features = telling_features(state, kind);
      const std::string cores = fmt::format("{}c", state.survey.nodes[members.front()].cores);
      const std::string stem = partition.name + '-' + (kind.features.empty() ? cores : join(kind.features, "-"));
      kind.name = stem;
      for (int copy = 2; !taken.insert(kind.name).second; ++copy) kind.name = fmt::format("{}-{}", stem, copy);
    }
  }
  return kinds;
}

/// The nodes with the features in the named partition, or else in the one that suits an ordinary job best.
std::optional<NodeKind> select_node_kind(const SiteState& state, std::span<const slurm::Partition> partitions,
                                         const std::string& named, const std::vector<std::string>& features) {
  const auto merit = [](const NodeKind& kind) {
    return std::tuple(!kind.partition->restricted, kind.partition->state == "up", kind.partition->is_default,
                      kind.members.size());
  };
  std::optional<NodeKind> best;
  for (const slurm::Partition& partition : partitions) {
    if (!named.empty() && named != partition.name) continue;
    NodeKind kind{"", &partition, features, nodes_having(state, partition.name, features)};
    if (!kind.members.empty() && (!best || merit(kind) > merit(*best))) best = std::move(kind);
  }
  return best;
}

std::optional<NodeKind> match_node_kind(const SiteState& state, std::span<const slurm::Partition> partitions,
                                        std::span<const NodeKind> discovered, const criteria::NodeType& type) {
  const std::vector<std::string>& features = state.details_of(type).features;
  if (!features.empty()) return select_node_kind(state, partitions, type.partition, features);
  for (const NodeKind& kind : discovered) {
    if (kind.name == type.name && (type.partition.empty() || type.partition == kind.partition->name)) return kind;
  }
  if (type.partition.empty() && std::ranges::count(partitions, type.name, &slurm::Partition::name) > 0) {
    return select_node_kind(state, partitions, type.name, {});
  }
  if (auto kind = select_node_kind(state, partitions, type.partition, {type.name})) return kind;
  return type.partition.empty() ? std::nullopt : select_node_kind(state, partitions, type.partition, {});
}

template <class T>
std::optional<T> stricter_limit(std::optional<T> a, std::optional<T> b) {
  if (a && b) return std::min(a, b);
  return a ? a : b;
}

void adopt_node_kind(SiteState& state, criteria::NodeType& type, NodeKind kind) {
  const auto cores_of = [&](std::size_t index) { return state.survey.nodes[index].cores; };
  // The file's cores leave out smaller nodes. Without them, every node must be able to give what the type promises.
  const std::int64_t wanted = std::min(type.cores, cores_of(std::ranges::max(kind.members, {}, cores_of)));
  std::erase_if(kind.members, [&](std::size_t index) { return cores_of(index) < wanted; });
  type.cores = wanted > 0 ? wanted : cores_of(std::ranges::min(kind.members, {}, cores_of));
  type.cores = std::min(type.cores, kind.partition->max_cores_per_node.value_or(type.cores));
  type.partition = kind.partition->name;
  type.max_time = stricter_limit(type.max_time, kind.partition->max_time);
  type.max_nodes = stricter_limit(type.max_nodes, kind.partition->max_nodes);

  NodeTypeDetails& details = state.details[type.name];
  for (const std::size_t index : nodes_having(state, type.partition, kind.features)) {
    if (!std::ranges::binary_search(kind.members, index)) details.excluded.push_back(state.survey.nodes[index].name);
  }
  details.features = std::move(kind.features);
  details.state = kind.partition->state;
  details.members = std::move(kind.members);
}

}  // namespace

void fill_node_types(SiteState& state, std::span<const slurm::Partition> partitions,
                     std::vector<std::string>& warnings) {
  const std::vector<NodeKind> discovered = discover_node_kinds(state, partitions);
  state.discovered = state.site.node_types.empty();
  if (state.discovered) {
    for (const NodeKind& kind : discovered) {
      adopt_node_kind(state, state.site.node_types.emplace_back(criteria::NodeType{.name = kind.name}), kind);
      state.details[kind.name].restricted = kind.partition->restricted;
    }
    for (const slurm::Partition& partition : partitions) {
      if (std::ranges::count(discovered, &partition, &NodeKind::partition) < 2) continue;
      adopt_node_kind(state, state.site.node_types.emplace_back(criteria::NodeType{.name = partition.name}),
                      {partition.name, &partition, {}, nodes_having(state, partition.name, {})});
      state.details[partition.name].mixed = true;
    }
    return;
  }
  std::vector<std::string> names;
  for (const NodeKind& kind : discovered) names.push_back(printable(kind.name));
  for (criteria::NodeType& type : state.site.node_types) {
    if (auto kind = match_node_kind(state, partitions, discovered, type)) {
      adopt_node_kind(state, type, std::move(*kind));
    } else {
      warnings.push_back(fmt::format("Slurm has no nodes of the type {}; correct its partition and features{}",
                                     quote(type.name), names.empty() ? "" : ", or name it " + alternatives(names)));
    }
  }
}

}  // namespace ecos::broker
