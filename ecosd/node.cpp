#include "ecos/ecosd/node.hpp"

#include "ecos/counters/node_topology.hpp"

namespace ecos {
namespace {

ClockSettings clock_settings(const DaemonConfig& config) {
  return {config.floor, config.uncore, config.mode != Mode::observe};
}

Governor make_governor(const Node& node, const DaemonConfig& config) {
  return {node.topology, {node.clocks.domains().begin(), node.clocks.domains().end()}, config.governor};
}

void describe(Node& node, const DaemonConfig& config) {
  node.domain_of.assign(node.topology.cpu_limit(), std::nullopt);
  node.uncore_of = node.domain_of;
  for (std::size_t domain = 0; domain < node.clocks.domains().size(); ++domain) {
    const ClockDomain& own = node.clocks.domains()[domain];
    for (const Cpu cpu : own.cpus) (own.knob == Knob::core ? node.domain_of : node.uncore_of)[cpu] = domain;
  }
  node.type = config.node_type.value_or(fmt::format("{} x {}", node.topology.socket_limit(), node.identity.name));
}

}  // namespace

Node::Node(const DaemonConfig& config, Topology machine, Journal journal, std::vector<JournalEntry> recovered)
    : topology(std::move(machine)),
      clocks(std::move(journal), std::move(recovered), topology, clock_settings(config)),
      counters(topology, identity, config.counters, config.interval),
      governor(make_governor(*this, config)) {
  describe(*this, config);
}

bool Node::outdated() { return online_file.text() != online || clocks.outdated(); }

std::size_t Node::socket_of(const ClockDomain& domain) const {
  return std::ranges::find_if(topology.cores, [&](const Core& core) { return core.cpus.intersects(domain.cpus); })
      ->socket;
}

void Node::reconfigure(const DaemonConfig& config) {
  online = online_file.text();
  if (auto machine = read_topology()) topology = std::move(*machine);
  clocks.reconfigure(topology, clock_settings(config));
  counters.reconfigure(topology, config.counters, config.interval);
  governor = make_governor(*this, config);
  describe(*this, config);
}

}  // namespace ecos
