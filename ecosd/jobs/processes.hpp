#pragma once

#include "ecos/ecosd/jobs/job.hpp"

// What a job's processes tell of it where Slurm tells nothing.
namespace ecos {

/// A process in another namespace has the id 0, and counts as alive.
bool is_alive(std::int64_t pid);

/// SPANK has no callback for a suspension. Slurm freezes the steps' cgroups for it, or else stops all their processes.
bool looks_suspended(const Job& job, const std::string& root = "");

}  // namespace ecos
