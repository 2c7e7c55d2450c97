#include "ecos/broker/sites/sites.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"
#include "ecos/broker/slurm/values.hpp"

namespace ecos::broker {
namespace {

/// Where the listed nodes are in `nodes`, which is sorted by name. Those that Slurm does not know are left out.
std::vector<std::size_t> find_site_nodes(const std::vector<slurm::Node>& nodes, std::string_view list) {
  std::vector<std::size_t> found;
  if (nodes.empty()) return found;
  for (const std::string& name : slurm::expand_hosts(list).value_or(std::vector<std::string>())) {
    const auto node = std::ranges::lower_bound(nodes, name, {}, &slurm::Node::name);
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

Result<> keep_named_sites(std::vector<SiteState>& sites, const std::vector<std::string>& wanted) {
  std::vector<std::string> names;
  for (const SiteState& state : sites) names.push_back(state.site.name);
  for (const std::string& name : wanted) {
    if (std::ranges::count(names, name) > 0) continue;
    return bad_input("--site: there is no site {}; use {}", quote(name), alternatives(names));
  }
  if (wanted.empty()) return {};
  std::erase_if(sites, [&](const SiteState& state) { return std::ranges::count(wanted, state.site.name) == 0; });
  return {};
}

criteria::Site SiteState::ordinary_site() const {
  criteria::Site ordinary = site;
  std::erase_if(ordinary.node_types, [&](const criteria::NodeType& type) { return details_of(type).on_standby(); });
  return ordinary;
}

bool SiteState::is_default(const criteria::NodeType& type) const {
  return std::ranges::any_of(
      survey.partitions, [&](const slurm::Partition& each) { return each.is_default && each.name == type.partition; });
}

void SiteState::aim_at(const criteria::NodeType& type, const slurm::Request& own, slurm::Request& request) const {
  if (own.account.empty()) request.account = account;
  if (!type.partition.empty()) request.partitions = {type.partition};
  // In a federation, a job that names no cluster may run on a sibling.
  const slurm::Settings& settings = survey.settings;
  if (settings.federated || (settings.has_accounting && !own.clusters.empty())) request.clusters = {settings.cluster};
  request.keep_to_nodes(own, details_of(type).features, details_of(type).excluded);
}

std::optional<std::string> SiteState::node_type_of(std::string_view label, std::string_view node,
                                                   std::string_view partition) const {
  const std::vector<std::size_t> used = find_site_nodes(survey.nodes, node);
  const criteria::NodeType* best = nullptr;
  int best_evidence = 0;
  bool tied = false;
  for (const criteria::NodeType& type : site.node_types) {
    const NodeTypeDetails& more = details_of(type);
    const auto is_member = [&](std::size_t index) { return std::ranges::binary_search(more.members, index); };
    if (!std::ranges::all_of(used, is_member) || (more.mixed && used.empty())) continue;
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
