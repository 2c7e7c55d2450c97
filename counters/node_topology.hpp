#pragma once

#include "ecos/base/result.hpp"
#include "ecos/base/topology.hpp"

namespace ecos {

/// All online CPUs of this machine, whatever cpuset the caller runs in.
Result<Topology> read_topology();

}  // namespace ecos
