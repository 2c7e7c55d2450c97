#include "ecos/sim/commands.hpp"

namespace ecos::sim {

Result<int> run_fit(const FitOptions& /*options*/) {
  return fail("this build cannot fit a machine; install NLopt and build with -DECOS_WITH_NLOPT=ON");
}

}  // namespace ecos::sim
