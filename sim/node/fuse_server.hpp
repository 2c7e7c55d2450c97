#pragma once

#include <functional>

#include "ecos/files/files.hpp"
#include "ecos/sim/node/file_tree.hpp"

namespace ecos::sim {

/// Serves the tree on a mounted /dev/fuse descriptor. `before_request` runs before each request. When `interrupt`
/// becomes readable, `interrupted` runs, and serving ends if it returns true.
Result<> serve_tree(const FileTree& tree, const Fd& device, const std::function<void()>& before_request,
                    const Fd& interrupt, const std::function<bool()>& interrupted);

}  // namespace ecos::sim
