#pragma once

#include <string_view>
#include <vector>

#include "ecos/broker/jobs/job.hpp"

namespace ecos::broker::job_files {

/// The name of the entry that stands between the components of a heterogeneous job.
constexpr std::string_view component_break = "hetjob";

/// Splits what follows "#SBATCH" as sbatch does, and gives each option its full name.
Result<std::vector<SbatchOption>> parse_sbatch_options(std::string_view text, std::size_t line);

}  // namespace ecos::broker::job_files
