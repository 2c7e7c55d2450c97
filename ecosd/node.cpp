#include "ecos/ecosd/node.hpp"

#include "ecos/base/process.hpp"
#include "ecos/counters/node_topology.hpp"

namespace ecos {
namespace {

Governor make_governor(const Node& node, const DaemonConfig& config) {
  return {node.topology, {node.clocks.domains().begin(), node.clocks.domains().end()}, config.governor};
}

void describe(Node& node, const DaemonConfig& config) {
  node.domain_of.assign(node.topology.cpu_limit(), std::nullopt);
  for (std::size_t domain = 0; domain < node.clocks.domains().size(); ++domain) {
    for (const Cpu cpu : node.clocks.domains()[domain].cpus) node.domain_of[cpu] = domain;
  }
  node.type = config.node_type.value_or(fmt::format("{} x {}", node.topology.socket_limit(), node.identity.name));
  // Reading the topology takes megabytes that are never needed again.
  shed_startup_memory();
}

}  // namespace

Node::Node(const DaemonConfig& config, Topology machine, Journal journal, std::vector<JournalEntry> recovered)
    : topology(std::move(machine)),
      clocks(std::move(journal), std::move(recovered), topology, config.floor, config.mode == Mode::control),
      counters(topology, identity, config.counters, config.interval),
      governor(make_governor(*this, config)) {
  describe(*this, config);
}

bool Node::outdated() { return online_file.text() != online || clocks.outdated(); }

void Node::reconfigure(const DaemonConfig& config) {
  online = online_file.text();
  if (auto machine = read_topology()) topology = std::move(*machine);
  clocks.reconfigure(topology, config.floor, config.mode == Mode::control);
  counters.reconfigure(topology, config.counters, config.interval);
  governor = make_governor(*this, config);
  describe(*this, config);
}

}  // namespace ecos
