#include "ecos/broker/sites/sites.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"
#include "ecos/broker/sites/scontrol.hpp"

namespace ecos::broker {
namespace {

/// Where the listed nodes are in `nodes`, which is sorted by name. Those that Slurm does not know are left out.
std::vector<std::size_t> find_site_nodes(const std::vector<SiteNode>& nodes, std::string_view list) {
  std::vector<std::size_t> found;
  if (nodes.empty()) return found;
  for (const std::string& name : scontrol::expand_hosts(list).value_or(std::vector<std::string>())) {
    const auto node = std::ranges::lower_bound(nodes, name, {}, &SiteNode::name);
    if (node != nodes.end() && node->name == name) found.push_back(static_cast<std::size_t>(node - nodes.begin()));
  }
  return found;
}

}  // namespace

const NodeTypeDetails& SiteState::details_of(const criteria::NodeType& type) const {
  static const NodeTypeDetails none;
  const auto found = details.find(type.name);
  return found == details.end() ? none : found->second;
}

std::vector<std::string> SiteState::sbatch_target(const criteria::NodeType& type) const {
  const NodeTypeDetails& more = details_of(type);
  std::vector<std::string> options;
  if (!account.empty()) options.push_back("--account=" + account);
  if (!type.partition.empty()) options.push_back("--partition=" + type.partition);
  if (!more.features.empty()) options.push_back("--constraint=" + join(more.features, "&"));
  if (!more.excluded.empty()) options.push_back("--exclude=" + join(more.excluded, ","));
  return options;
}

std::optional<std::string> SiteState::node_type_of(std::string_view label, std::string_view node,
                                                   std::string_view partition) const {
  const std::vector<std::size_t> used = find_site_nodes(nodes, node);
  const criteria::NodeType* best = nullptr;
  int best_evidence = 0;
  bool tied = false;
  for (const criteria::NodeType& type : site.node_types) {
    const NodeTypeDetails& more = details_of(type);
    const auto is_member = [&](std::size_t index) { return std::ranges::binary_search(more.members, index); };
    if (!std::ranges::all_of(used, is_member)) continue;
    const bool same_label = label == (more.label.empty() ? type.name : more.label);
    if (used.empty() && !label.empty() && !more.label.empty() && !same_label) continue;
    const bool same_partition = !partition.empty() && partition == type.partition;
    const int evidence = (used.empty() ? 0 : 4) + (same_label ? 2 : 0) + (same_partition ? 1 : 0);
    if (evidence < best_evidence) continue;
    tied = evidence == best_evidence;
    if (!tied) best = &type;
    best_evidence = evidence;
  }
  // Types that share the very nodes are the same hardware, so the first will do.
  if (best == nullptr || (tied && used.empty())) return std::nullopt;
  return best->name;
}

}  // namespace ecos::broker
