#pragma once

#include "ecos/ecosd/jobs/job.hpp"

// What a step's request means for its job: who it is, its options, and where it runs.
namespace ecos {

/// Slurm's cores as CPUs; all of them if `cores` is empty. `threads` is how many CPUs Slurm takes a core to have.
CpuSet cpus_of(const CpuSet& cores, std::int64_t threads, const Topology& topology);

/// Adds the step to the job, or updates it.
Step& adopt_step(Job& job, const StepStart& request, const Topology& topology);
void add_gpus(Job& job, const std::optional<std::vector<GpuSlot>>& slots);

}  // namespace ecos
