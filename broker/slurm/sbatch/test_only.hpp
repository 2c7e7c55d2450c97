#pragma once

#include <span>

#include "ecos/broker/slurm/sbatch/request.hpp"

namespace ecos::broker::slurm {

/// What `sbatch --test-only` says. It may leave out any of the figures.
struct Trial {
  /// In Slurm's words; empty if it takes the job.
  std::string refusal;
  /// By the site's own clock.
  std::optional<Seconds> wait;
  std::int64_t cpus = 0;
  Words nodes;
};

/// --test-only differs from a real submission. It does not let a job wait for its reservation, takes named nodes for
/// the only ones, and overlooks what a partition's exclusive use and limits on memory mean. This adds options to
/// `request` that make up for that. `own` is all that the job asks for. Fails if no job may have that much memory.
Result<> make_trial_true(Request& request, const Request& own, const Partition& partition, const Survey& cluster,
                         Seconds now);

/// Tries each list of options with the script, or without one if that is empty. It queues nothing. Fails if Slurm gives
/// no verdict on one of them.
Result<std::vector<Trial>> try_jobs(const Shell& shell, std::span<const Words> options, const std::string& script);

}  // namespace ecos::broker::slurm
