#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/broker/slurm/queue_job.hpp"

namespace ecos::broker {

/// Reads a log in the Standard Workload Format or from sacct, plain or gzipped, and gives its jobs in the order of
/// submission. A line that cannot be read goes to `complain` with its place, and reading goes on.
Result<std::vector<QueueJob>> read_queue_log(const std::string& path,
                                             const std::function<void(const std::string&)>& complain);

}  // namespace ecos::broker
