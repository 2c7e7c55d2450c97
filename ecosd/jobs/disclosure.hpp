#pragma once

#include <map>

#include "ecos/ecosd/jobs/job.hpp"

namespace ecos {

/// Fine energy readings can leak secrets, and a user chooses when a job's steps end. So each user is shown one exact
/// figure in each `metrics.refresh`. The others are extrapolated from figures that are already public.
class Disclosure {
 public:
  /// The job's usage now, as its user may see it. `node_power` is the node's public mean, as the energy of a second.
  Usage disclose(const Job& job, const DomainEnergy& node_power, double share_of_node, Seconds refresh, SteadyTime now);

 private:
  /// By user id.
  std::map<std::int64_t, SteadyTime> barred_until_;
};

}  // namespace ecos
