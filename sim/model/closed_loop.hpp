#pragma once

#include <functional>

#include "ecos/governor/governor.hpp"
#include "ecos/sim/model/node_model.hpp"

namespace ecos::sim {

/// The model's cores as clock domains.
std::vector<ClockDomain> domains_of(const Machine& machine, std::optional<Frequency> floor);

/// Runs a job to its end under a governor, or uncapped without one, in the model's own time. `watch` sees each sample.
JobProgress run_to_end(NodeModel& model, int job, Governor* governor, Seconds interval,
                       const std::function<void(const Sample&)>& watch = nullptr);

}  // namespace ecos::sim
