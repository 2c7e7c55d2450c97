#pragma once

#include <span>

#include "ecos/broker/sites/scontrol.hpp"

// Completes a site with what it has told. Each step builds on those above it.
namespace ecos::broker {

/// Matches the file's node types with `state.nodes`, or makes types from the partitions if the file lists none.
void fill_node_types(SiteState& state, std::span<const scontrol::Partition> partitions,
                     std::vector<std::string>& warnings);
/// Adds a downtime wherever maintenance takes all usable nodes of a type, and counts each type's usable nodes.
void fill_availability(SiteState& state, std::span<const scontrol::Reservation> reservations, Seconds now);
/// Asks Prometheus for each type's mean power when busy.
Result<> fill_busy_power(SiteState& state);

}  // namespace ecos::broker
