#pragma once

#include <map>

#include "ecos/ecosd/jobs/job.hpp"

namespace ecos {

/// Fine energy readings can leak secrets, and a user chooses when a job's steps end. So each user is shown one exact
/// figure in each `metrics.refresh`. The others are extrapolated from figures that are already public.
class Disclosure {
 public:
  /// Brings what the job's user may see up to now. `likely_power` is the job's part of the node's public mean, as the
  /// energy of a second.
  void disclose(Job& job, const DomainEnergy& likely_power, Seconds refresh, SteadyTime now);

 private:
  /// By user id.
  std::map<std::int64_t, SteadyTime> barred_until_;
};

}  // namespace ecos
