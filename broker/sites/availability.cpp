#include <algorithm>
#include <set>

#include "ecos/broker/sites/fill.hpp"

namespace ecos::broker {
namespace {

/// How far ahead maintenance that repeats is followed.
constexpr Seconds maintenance_horizon(28 * 86400);

struct MaintenanceSpell {
  Seconds from;
  Seconds to;
  const slurm::Reservation* reservation;
};

using DateSpan = std::pair<Seconds, Seconds>;

std::vector<MaintenanceSpell> maintenance_spells(std::span<const slurm::Reservation> reservations, Seconds now) {
  std::vector<MaintenanceSpell> spells;
  for (const slurm::Reservation& each : reservations) {
    if (!each.maintenance) continue;
    const Seconds period = each.period.value_or(Seconds(0));
    const int repeats = each.period ? static_cast<int>(maintenance_horizon / period) : 0;
    for (int i = 0; i <= repeats; ++i) {
      if (each.to + i * period > now) spells.push_back({each.from + i * period, each.to + i * period, &each});
    }
  }
  return spells;
}

/// The times at which every node is taken, be it by one reservation or by one for each rack.
std::vector<DateSpan> times_without_nodes(std::span<const MaintenanceSpell> spells,
                                          const std::vector<std::string>& nodes) {
  std::set<Seconds> edges;
  for (const MaintenanceSpell& spell : spells) edges.insert({spell.from, spell.to});
  std::vector<DateSpan> times;
  if (nodes.empty() || edges.empty()) return times;
  for (auto from = edges.begin(), to = std::next(from); to != edges.end(); from = to++) {
    const auto taken = [&](const std::string& node) {
      return std::ranges::any_of(spells, [&](const MaintenanceSpell& spell) {
        return spell.from <= *from && *to <= spell.to &&
               (spell.reservation->all_nodes || std::ranges::binary_search(spell.reservation->nodes, node));
      });
    };
    if (!std::ranges::all_of(nodes, taken)) continue;
    if (times.empty() || times.back().second != *from) times.emplace_back(*from, *to);
    times.back().second = *to;
  }
  return times;
}

}  // namespace

void fill_availability(SiteState& state, std::span<const slurm::Reservation> reservations, Seconds now) {
  const std::vector<MaintenanceSpell> spells = maintenance_spells(reservations, now);
  std::map<DateSpan, std::vector<std::string>> downtimes;
  std::size_t named_types = 0;
  for (criteria::NodeType& type : state.site.node_types) {
    const NodeTypeDetails& details = state.details_of(type);
    std::vector<std::string> usable;
    std::int64_t up = 0;
    for (const std::size_t index : details.members) {
      const slurm::Node& node = state.survey.nodes[index];
      if (node.health == slurm::NodeHealth::up) ++up;
      if (node.health == slurm::NodeHealth::up || node.in_maintenance) usable.push_back(node.name);
    }
    const std::vector<DateSpan> times = times_without_nodes(spells, usable);
    // Where a downtime says when the nodes come back, they count.
    type.nodes = up == 0 && !times.empty() ? std::ssize(usable) : up;
    if (details.state != "up") type.nodes = 0;
    if (details.mixed) continue;
    for (const DateSpan& time : times) downtimes[time].push_back(type.name);
    ++named_types;
  }
  for (auto& [time, types] : downtimes) {
    if (types.size() == named_types) types.clear();
    criteria::Downtime& downtime =
        state.site.downtimes.emplace_back(criteria::Downtime{time.first, time.second, std::move(types)});
    for (const MaintenanceSpell& spell : spells) {
      if (spell.from < downtime.to && spell.to > downtime.from)
        downtime.reservations.push_back(spell.reservation->name);
    }
  }
}

}  // namespace ecos::broker
