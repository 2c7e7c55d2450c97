#pragma once

#include "ecos/broker/sites/sites.hpp"
#include "ecos/broker/slurm/running/job.hpp"

namespace ecos::broker {

struct FoundJob {
  std::string site;
  Shell shell;
  slurm::JobDetails details;
  /// What follows the job's name and is no task of a submission: a task of its pilot.
  std::string inner_task;
};

/// Finds a running job by "SUBMISSION[/TASK]", where that is an id or a job's name, or by "[SITE:]SLURM_ID". An array's
/// element is TASK_3 or 60_3. It asks only the job's site.
Result<FoundJob> find_running_job(const std::string& name, std::span<const SiteState> sites,
                                  const std::string& database);

}  // namespace ecos::broker
