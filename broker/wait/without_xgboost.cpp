#include "ecos/broker/wait/forest.hpp"

namespace ecos::broker {

Result<Forest> Forest::grow(std::span<const ForestExample> /*examples*/, int /*seed*/) {
  return fail("this build cannot learn queue waits; install XGBoost and build with -DECOS_WITH_XGBOOST=ON");
}

}  // namespace ecos::broker
