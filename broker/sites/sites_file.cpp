#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/broker/sites/sites.hpp"
#include "ecos/config/section.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t most_sites = 256;
constexpr std::int64_t most_site_nodes = 10'000'000;
constexpr Seconds site_year(366 * 86400);

Result<Power> positive_site_power(std::string_view text) {
  const Power power = ECOS_TRY(parse_power(text));
  if (power <= Power()) return bad_input("{} is no power; give more, or remove the key if it is unknown", quote(text));
  return power;
}

Result<double> positive_site_bandwidth(std::string_view text) {
  const double rate = ECOS_TRY(parse_bandwidth(text));
  if (rate < 1) return bad_input("{} moves nothing; give more, or remove the key if no input is moved", quote(text));
  return rate;
}

/// These become parts of sbatch's options, where a comma or an ampersand would say something else.
Result<std::string> one_slurm_name(std::string_view text) {
  if (text.find_first_of(" ,&|[]()*") != std::string_view::npos) {
    return bad_input("{} is not one Slurm name; write it without spaces and without any of ,&|[]()*", quote(text));
  }
  return name_text(text);
}

Result<std::string> prometheus_url(std::string_view text) {
  while (text.ends_with('/')) text.remove_suffix(1);
  const std::string lower = lower_case(text);
  const bool web = lower.starts_with("http://") || lower.starts_with("https://");
  // The text is not repeated, since it may hold a password.
  if (!web || text.find_first_of(" ?#") != std::string_view::npos || printable(text) != text) {
    return bad_input("is not the address of a server; write it as http://HOST:9090 or https://HOST/PATH");
  }
  return std::string(text);
}

Result<std::string> prefix_word(std::string_view text) {
  if (text.empty() || printable(text) != text) {
    return bad_input("{} is not a word of a command; use one line of text", quote(text));
  }
  return std::string(text);
}

void read_slurm_prefix(Section& keys, SiteState& state) {
  std::vector<std::string> prefix;
  keys.get_list("slurm", prefix, prefix_word);
  if (!keys.has("slurm")) return;
  const bool one_word = prefix.size() == 1;
  if (prefix.empty() || (one_word && prefix.front().find(' ') != std::string::npos && !exists(prefix.front()))) {
    keys.reject("slurm", "takes local, or a command as a list of words, such as [ssh, login.example]");
  }
  if (one_word && lower_case(prefix.front()) == "local") prefix.clear();
  state.slurm = std::move(prefix);
}

void read_site_node_type(Section& keys, SiteState& state) {
  criteria::NodeType type;
  NodeTypeDetails details;
  keys.require("name", type.name, name_text);
  keys.get("nodes", type.nodes, integer_in(0, most_site_nodes));
  keys.get("cores", type.cores, integer_in(1, 100'000));
  for (const char* key : {"nodes", "cores"}) {
    if (!state.slurm && !keys.has(key)) keys.reject(key, "is missing; add it, or give the site a slurm to ask");
  }
  keys.get_optional("power", type.power, positive_site_power);
  keys.get("platform_power", type.platform_power, parse_power);
  keys.get("partition", type.partition, one_slurm_name);
  keys.get_list("features", details.features, one_slurm_name);
  keys.get("label", details.label, name_text);
  keys.get_optional("max_time", type.max_time, duration_in(Seconds(1), site_year));
  keys.get_optional("max_nodes", type.max_nodes, integer_in(1, most_site_nodes));
  details.limited_by_file = type.max_time || type.max_nodes;
  if (!state.details.emplace(type.name, std::move(details)).second && !type.name.empty()) {
    keys.reject("name", fmt::format("the site already has a node type {}; rename one of the two", quote(type.name)));
  }
  state.site.node_types.push_back(std::move(type));
}

void read_site_downtime(Section& keys, SiteState& state) {
  std::optional<Seconds> from;
  std::optional<Seconds> to;
  std::vector<std::string> types;
  keys.require("from", from, parse_date);
  keys.require("to", to, parse_date);
  keys.get_list("node_types", types, [&](std::string_view text) -> Result<std::string> {
    const bool left_to_slurm = state.slurm && state.details.empty();
    if (left_to_slurm || state.details.contains(std::string(text))) return name_text(text);
    return bad_input("the site has no node type {}; name one of its node_types", quote(text));
  });
  if (!from || !to) return;
  if (*to <= *from) keys.reject("to", "is not after from; give the date and time at which the downtime ends");
  state.site.downtimes.push_back({*from, *to, std::move(types)});
}

SiteState read_one_site(Section& keys) {
  SiteState state;
  keys.require("name", state.site.name, name_text);
  state.cluster = state.site.name;
  keys.get("cluster", state.cluster, name_text);
  keys.get("wait", state.site.wait, duration_in(Seconds(0), site_year));
  read_slurm_prefix(keys, state);
  keys.get("timeout", state.timeout, duration_in(Seconds(0.01), Seconds(600)));
  keys.get("account", state.account, one_slurm_name);
  keys.get("work_dir", state.work_dir, absolute_path);
  keys.get("records", state.records, absolute_path);
  keys.get("prometheus", state.prometheus, prometheus_url);
  keys.get("prometheus_window", state.prometheus_window, duration_in(Seconds(1), site_year));
  keys.get_optional("bandwidth", state.site.bandwidth, positive_site_bandwidth);
  keys.get_optional("power_limit", state.site.power_limit, positive_site_power);
  keys.each("node_types", [&](Section& type) { read_site_node_type(type, state); });
  if (!state.slurm && state.site.node_types.empty()) {
    keys.reject("node_types", "lists none; add one with name, nodes and cores, or give the site a slurm to ask");
  }
  keys.each("downtimes", [&](Section& downtime) { read_site_downtime(downtime, state); });
  return state;
}

}  // namespace

Result<std::vector<SiteState>> load_sites(const std::string& path) {
  if (path.empty()) return std::vector{SiteState{.site = {.name = "local"}, .slurm = Words(), .implied = true}};
  std::vector<SiteState> sites;
  ECOS_TRY(Section::read_file(path, [&](Section& top) {
    top.each("sites", [&](Section& keys) {
      SiteState state = read_one_site(keys);
      const auto same_name = [&](const SiteState& other) { return other.site.name == state.site.name; };
      if (!state.site.name.empty() && sites.size() <= most_sites && std::ranges::any_of(sites, same_name)) {
        keys.reject("name", fmt::format("there already is a site {}; rename one of the two", quote(state.site.name)));
      }
      sites.push_back(std::move(state));
    });
    if (sites.empty()) top.reject("sites", "lists no site; add one, such as - {name: here, slurm: local}");
    if (sites.size() > most_sites) top.reject("sites", fmt::format("lists too many; keep at most {}", most_sites));
  }));
  return sites;
}

}  // namespace ecos::broker
