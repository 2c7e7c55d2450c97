#pragma once

#include <span>

#include "ecos/protocol/jobs/job_options.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

namespace ecos {

/// The share of the nodes' time that these records of a job have measured. A node that was not yet told of the job's
/// end has only a record of the time so far.
double measured_share(std::span<const JobRecord> records);

/// What a job's user is told at its end. `nodes` is the job's size; `missing` says why not all nodes are covered.
/// With `ReportFormat::none`, it holds only the requests that were overridden.
std::string job_summary(std::int64_t job, std::span<const JobRecord> records, std::int64_t nodes,
                        std::string_view missing, ReportFormat format);

}  // namespace ecos
