#pragma once

#include "ecos/broker/slurm/sbatch/request.hpp"

// Stopping a batch job so that it keeps its place among Slurm's jobs, and starting it again.
namespace ecos::broker::slurm {

/// To the script alone.
Result<> signal_script(const Shell& shell, const std::string& job, const std::string& signal);
/// Ends its processes, and puts it back into the queue, held. Returns once they have gone.
Result<> stop_and_hold(const Shell& shell, const std::string& job);
/// Gives a held job the request's partition, features and excluded nodes.
Result<> redirect(const Shell& shell, const std::string& job, const Request& request);
/// Lets a job start, if it is held.
Result<> release(const Shell& shell, const std::string& job);

}  // namespace ecos::broker::slurm
