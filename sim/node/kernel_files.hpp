#pragma once

#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/node/file_tree.hpp"

namespace ecos::sim {

/// What the kernel tells of perf and of idling, under `proc` and `sys`; and the stand-in for ecos-kernel.
void add_kernel_files(FileTree& tree, const NodeModel& model);

}  // namespace ecos::sim
