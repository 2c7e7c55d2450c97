#pragma once

#include "ecos/broker/submit/expand.hpp"
#include "ecos/broker/submit/submit.hpp"

namespace ecos::broker {

/// The run time that stands in for an unknown one, where tasks are ordered and spread.
constexpr Seconds nominal_run(3600);

/// An allocation on one site for each replica. Replicas that dependencies connect get the same site. A site that cannot
/// take a job is chosen only if no other can run them, so that a dry run has something to show.
/// `pinned` names the sites of replicas that are there already, by index.
Result<std::vector<criteria::Allocation>> place_replicas(const Job& job, std::span<const Replica> replicas,
                                                         Knowledge& knowledge, const ChoiceOptions& choice,
                                                         const std::map<std::size_t, std::string>& pinned);

/// `placement` must come from a ranking of this site.
const criteria::NodeType& type_of_placement(const SiteState& site, const criteria::Placement& placement);

}  // namespace ecos::broker
