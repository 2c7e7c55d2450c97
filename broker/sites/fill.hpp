#pragma once

#include <span>

#include "ecos/broker/sites/sites.hpp"

// Completes a site with what it has told. Each step builds on those above it.
namespace ecos::broker {

/// Matches the file's node types with `state.survey.nodes`, or makes types from the partitions if the file lists none.
void fill_node_types(SiteState& state, std::span<const slurm::Partition> partitions,
                     std::vector<std::string>& warnings);
/// Adds a downtime wherever maintenance takes all usable nodes of a type, and counts each type's usable nodes.
void fill_availability(SiteState& state, std::span<const slurm::Reservation> reservations, Seconds now);
/// Asks Prometheus for each type's mean power when busy.
Result<> fill_busy_power(SiteState& state);

}  // namespace ecos::broker
