#pragma once

#include "ecos/ecosd/jobs/job.hpp"

namespace ecos {

/// The running jobs as `state_dir`/jobs holds them for the next daemon.
struct SavedJobs {
  std::string boot_id;
  std::vector<Job> jobs;
  /// The meters' readings up to which the jobs' energy is counted.
  std::vector<MeterMark> marks;
};

std::string format_saved_jobs(const SavedJobs& saved);
Result<SavedJobs> parse_saved_jobs(std::string_view text);

}  // namespace ecos
