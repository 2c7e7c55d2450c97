#pragma once

#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/node/file_tree.hpp"

namespace ecos::sim {

/// The files from which hwloc, LIKWID and libc learn the machine, and those that take CPUs offline.
void add_topology_files(FileTree& tree, NodeModel& model);

CpuSet online_among(const NodeModel& model, const CpuSet& cpus);

}  // namespace ecos::sim
