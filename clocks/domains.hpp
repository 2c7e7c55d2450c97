#pragma once

#include <span>
#include <vector>

#include "ecos/base/topology.hpp"
#include "ecos/clocks/cpufreq.hpp"

namespace ecos {

struct DomainLayout {
  std::vector<ClockDomain> domains;
  /// For each domain, the indices of its policies.
  std::vector<std::vector<std::size_t>> policies;
};

/// Joins the policies that share a core or a hardware clock, since the faster would defeat a cap on the slower.
/// `baselines` is parallel to `policies`.
DomainLayout lay_out_domains(const Topology& topology, std::span<const CpufreqPolicy> policies,
                             std::span<const Frequency> baselines, std::optional<Frequency> floor);

}  // namespace ecos
