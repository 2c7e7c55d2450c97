#include "ecos/sim/commands.hpp"

namespace ecos::sim {

Result<int> run_node(const NodeOptions& /*options*/) {
  return fail("this build has no emulated node; install libfuse3-dev and build with -DECOS_WITH_FUSE=ON");
}

Result<int> enter_node(const EnterOptions& /*options*/) { return run_node({}); }

}  // namespace ecos::sim
