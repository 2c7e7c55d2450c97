#include "ecos/broker/sites/resources.hpp"

#include <algorithm>
#include <set>

#include "ecos/base/json.hpp"
#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/sites/sites.hpp"
#include "ecos/output/table.hpp"

namespace ecos::broker {
namespace {

constexpr Names<slurm::NodeHealth, 3> node_health_names{{"up", "offline", "down"}};

/// Only `nodes` is known of a site that has no Slurm to ask.
struct NodeCensus {
  std::optional<std::int64_t> nodes;
  std::optional<std::int64_t> up;
  std::optional<std::int64_t> offline;
  std::optional<std::int64_t> down;
  std::optional<std::int64_t> free_nodes;
  std::optional<std::int64_t> free_cores;
};

NodeCensus census_of(const SiteState& state, std::span<const criteria::NodeType> types) {
  if (!state.site.unavailable.empty()) return {};
  std::int64_t stated = 0;
  std::set<std::size_t> members;
  for (const criteria::NodeType& type : types) {
    stated += type.nodes;
    members.insert(state.details_of(type).members.begin(), state.details_of(type).members.end());
  }
  if (!state.slurm) return {.nodes = stated};
  NodeCensus census{std::ssize(members), 0, 0, 0, 0, 0};
  for (const std::size_t index : members) {
    const slurm::Node& node = state.survey.nodes[index];
    if (node.health == slurm::NodeHealth::up) ++*census.up;
    if (node.health == slurm::NodeHealth::offline) ++*census.offline;
    if (node.health == slurm::NodeHealth::down) ++*census.down;
    if (node.free_cores == node.cores) ++*census.free_nodes;
    *census.free_cores += node.free_cores;
  }
  return census;
}

std::optional<std::int64_t> jobs_in_queue(const SiteState& state, bool running) {
  if (!state.survey.queue) return std::nullopt;
  return std::ranges::count_if(*state.survey.queue,
                               [&](const QueueJob& job) { return job.start.has_value() == running; });
}

std::optional<std::size_t> reservations_of(const SiteState& state) {
  return state.survey.reservations ? std::optional(state.survey.reservations->size()) : std::nullopt;
}

Words options_for(const SiteState& state, const criteria::NodeType& type) {
  slurm::Request request;
  state.aim_at(type, {}, request);
  return request.words();
}

template <class T>
std::string count_cell(std::optional<T> count) {
  return count ? std::to_string(*count) : "-";
}

std::string share_cell(std::optional<std::int64_t> part, std::optional<std::int64_t> whole) {
  if (part <= 0 || whole <= 0) return count_cell(part);
  return fmt::format("{} ({})", *part, show_percent(static_cast<double>(*part) / static_cast<double>(*whole)));
}

std::string word_cell(const std::string& word) { return word.empty() ? "-" : word; }

std::string busy_scope_name(criteria::Scope scope) { return scope == criteria::Scope::node ? "node" : "package"; }

std::string monitored_cell(const std::optional<criteria::BusyPower>& busy) {
  if (!busy) return "-";
  return fmt::format("{}{} ({}, n={})", show(busy->power), busy->spread ? " +-" + show_percent(busy->spread, 0) : "",
                     busy_scope_name(busy->scope), busy->samples);
}

void print_site_summary(std::span<const SiteState> sites) {
  Table table({"SITE", ">NODES", ">UP", ">OFF", ">DOWN", ">FREE", ">WAIT", ">RUN", ">QUEUES", ">RES", "SOURCE"});
  for (const SiteState& state : sites) {
    const NodeCensus census = census_of(state, state.site.node_types);
    std::set<std::string> partitions;
    for (const criteria::NodeType& type : state.site.node_types) partitions.insert(type.partition);
    partitions.erase("");
    const std::string source = state.slurm ? "Slurm" : "sites file";
    table.add({state.site.name, count_cell(census.nodes), share_cell(census.up, census.nodes),
               share_cell(census.offline, census.nodes), share_cell(census.down, census.nodes),
               count_cell(census.free_nodes), count_cell(jobs_in_queue(state, false)),
               count_cell(jobs_in_queue(state, true)), partitions.empty() ? "-" : std::to_string(partitions.size()),
               count_cell(reservations_of(state)), state.site.unavailable.empty() ? source : "left out"});
  }
  fmt::print("{}", table.to_string());
}

void print_site_node_types(std::span<const SiteState> sites) {
  Table table({"SITE", "NODE TYPE", "PARTITION", "STATE", ">USABLE", ">FREE", ">CORES", ">MAX TIME", ">MAX NODES",
               ">POWER", "MEASURED WHEN BUSY"});
  for (const SiteState& state : sites) {
    if (!state.site.unavailable.empty()) continue;
    for (const criteria::NodeType& type : state.site.node_types) {
      table.add({state.site.name, type.name, word_cell(type.partition), word_cell(state.details_of(type).state),
                 std::to_string(type.nodes), count_cell(census_of(state, {&type, 1}).free_nodes),
                 type.cores > 0 ? std::to_string(type.cores) : "-", show(type.max_time), count_cell(type.max_nodes),
                 show(type.power), monitored_cell(type.monitored)});
    }
  }
  fmt::print("\n{}", table.to_string());
}

void print_site_downtimes(std::span<const SiteState> sites, Seconds now) {
  Table table({"SITE", "DOWN FROM", "TO", "NODE TYPES"});
  bool any = false;
  for (const SiteState& state : sites) {
    for (const criteria::Downtime& downtime : state.site.downtimes) {
      if (downtime.to <= now) continue;
      any = true;
      table.add({state.site.name, format_date(downtime.from), format_date(downtime.to),
                 downtime.node_types.empty() ? "all" : join(downtime.node_types, ", ")});
    }
  }
  if (any) fmt::print("\n{}", table.to_string());
}

/// "3x0 12x28": how many of the nodes that are up have each value.
std::string tally_cell(const SiteState& state, const NodeTypeDetails& details, std::int64_t slurm::Node::* figure) {
  std::map<std::int64_t, int> tally;
  for (const std::size_t index : details.members) {
    if (state.survey.nodes[index].health == slurm::NodeHealth::up) ++tally[state.survey.nodes[index].*figure];
  }
  std::vector<std::string> parts;
  for (const auto& [value, count] : tally) parts.push_back(fmt::format("{}x{}", count, value));
  return word_cell(join(parts, " "));
}

void print_nodes_of_type(const SiteState& state, const criteria::NodeType& type) {
  const NodeTypeDetails& details = state.details_of(type);
  const NodeCensus census = census_of(state, {&type, 1});
  fmt::print("\n{}\n", printable(state.site.name + '/' + type.name));
  const auto line = [](std::string_view name, const std::string& text) {
    fmt::print("  {:<21}{}\n", name, printable(text));
  };
  line("sbatch options", word_cell(join(options_for(state, type), " ")));
  if (details.members.empty()) {
    line("Nodes", count_cell(census.nodes));
    line("Cores", std::to_string(type.nodes * type.cores));
    return;
  }
  std::int64_t cores = 0;
  for (const std::size_t index : details.members) cores += state.survey.nodes[index].cores;
  line("Nodes", fmt::format("{}: up {}, offline {}, down {}", *census.nodes, share_cell(census.up, census.nodes),
                            share_cell(census.offline, census.nodes), share_cell(census.down, census.nodes)));
  line("Cores", fmt::format("{}: free {}", cores, share_cell(census.free_cores, cores)));
  line("Cores per node", tally_cell(state, details, &slurm::Node::cores));
  line("MiB per node", tally_cell(state, details, &slurm::Node::memory_mib));
  line("Free cores per node", tally_cell(state, details, &slurm::Node::free_cores));
}

Json census_json(const NodeCensus& census) {
  return {{"nodes", census.nodes},           {"up", census.up},
          {"offline", census.offline},       {"down", census.down},
          {"free_nodes", census.free_nodes}, {"free_cores", census.free_cores}};
}

Json text_or_null_json(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json node_type_json(const SiteState& state, const criteria::NodeType& type, bool with_nodes) {
  const NodeTypeDetails& details = state.details_of(type);
  Json json = census_json(census_of(state, {&type, 1}));
  json.update(Json{{"name", type.name},
                   {"usable_nodes", state.site.unavailable.empty() ? type.nodes : 0},
                   {"cores", type.cores > 0 ? Json(type.cores) : Json()},
                   {"partition", text_or_null_json(type.partition)},
                   {"state", text_or_null_json(details.state)},
                   {"label", text_or_null_json(details.label)},
                   {"sbatch_options", options_for(state, type)},
                   {"max_time_s", type.max_time},
                   {"max_nodes", type.max_nodes},
                   {"power_w", type.power},
                   {"platform_power_w", type.platform_power},
                   {"monitored", nullptr}});
  if (const auto& busy = type.monitored) {
    json["monitored"] = {{"power_w", busy->power},
                         {"scope", busy_scope_name(busy->scope)},
                         {"spread", busy->spread},
                         {"samples", busy->samples}};
  }
  if (!with_nodes) return json;
  Json& list = json["node_list"] = Json::array();
  for (const std::size_t index : details.members) {
    const slurm::Node& node = state.survey.nodes[index];
    list.push_back({{"name", node.name},
                    {"state", node_health_names.of(node.health)},
                    {"cores", node.cores},
                    {"free_cores", node.free_cores},
                    {"memory_mib", node.memory_mib},
                    {"features", node.features}});
  }
  return json;
}

Json site_state_json(const SiteState& state, bool with_nodes) {
  Json json = census_json(census_of(state, state.site.node_types));
  json.update(Json{{"name", state.site.name},
                   {"cluster", state.cluster},
                   {"unavailable", text_or_null_json(state.site.unavailable)},
                   {"wait_s", state.site.wait},
                   {"bandwidth_bytes_per_s", state.site.bandwidth},
                   {"power_limit_w", state.site.power_limit},
                   {"waiting_jobs", jobs_in_queue(state, false)},
                   {"running_jobs", jobs_in_queue(state, true)},
                   {"reservations", reservations_of(state)},
                   {"node_types", Json::array()},
                   {"downtimes", Json::array()}});
  for (const auto& type : state.site.node_types) json["node_types"].push_back(node_type_json(state, type, with_nodes));
  for (const criteria::Downtime& each : state.site.downtimes) {
    json["downtimes"].push_back(
        {{"from", format_date(each.from)}, {"to", format_date(each.to)}, {"node_types", each.node_types}});
  }
  return json;
}

}  // namespace

Result<int> show_resources(const ResourcesOptions& options) {
  std::vector<SiteState> sites = ECOS_TRY(load_sites(options.sites_file));
  ECOS_TRY(keep_named_sites(sites, options.only));
  const Seconds now = date_now();
  std::vector<std::string> warnings = survey_sites(sites, now);
  for (SiteState& state : sites) {
    state.site = state.ordinary_site();
    if (state.survey.settings.private_jobs && !state.survey.queue)
      warnings.push_back(printable(state.site.name) + ": its queue is unknown, since Slurm hides other users' jobs");
  }
  for (const std::string& warning : warnings) fmt::print(stderr, "ecos-broker: {}\n", warning);
  if (sites.front().implied && !sites.front().is_live()) return 1;
  if (options.json) {
    Json list = Json::array();
    for (const SiteState& state : sites) list.push_back(site_state_json(state, options.nodes));
    print_json({{"sites", list}, {"warnings", warnings}});
    return 0;
  }
  print_site_summary(sites);
  print_site_node_types(sites);
  print_site_downtimes(sites, now);
  for (const SiteState& state : sites) {
    if (!options.nodes || !state.site.unavailable.empty()) continue;
    for (const criteria::NodeType& type : state.site.node_types) print_nodes_of_type(state, type);
  }
  return 0;
}

}  // namespace ecos::broker
