#pragma once

#include "ecos/broker/jobs/job.hpp"
#include "ecos/broker/running/checkpoint.hpp"
#include "ecos/broker/running/find.hpp"

namespace ecos::broker {

/// How far a job has come, and how fast it goes.
struct Pace {
  /// From 0 to 1.
  double progress = 0;
  /// For all of its work, from the very start.
  Seconds whole{};

  Seconds remaining() const { return whole * (1 - progress); }
};

/// Fails, saying what is missing, if the job's reports do not tell.
Result<Pace> pace_of(const JobView& view);

/// A running job, with all that its site tells about it.
struct ObservedJob {
  const SiteState* site = nullptr;
  slurm::JobDetails details;
  /// Nothing if its nodes are of none of the site's types.
  const criteria::NodeType* type = nullptr;
  std::string application;
  Result<Pace> pace = fail("");
  /// As its nodes' meters give it.
  std::optional<Power> power;
  /// Its share of what those meters miss, by the sites file.
  Power platform_power;

  /// The job as it would be submitted again, to any partition.
  Result<Job> again = fail("");
  /// Else it says why the job cannot be moved.
  Result<Checkpoint> checkpoint = fail("");
  /// Of its checkpoint and what else it takes to another site.
  double bytes = 0;

  /// Of its share of whole nodes, if it goes on as it is.
  std::optional<Energy> energy_in(Seconds time) const {
    return power ? std::optional((*power + platform_power) * time) : std::nullopt;
  }
};

ObservedJob observe_job(const SiteState& site, slurm::JobDetails details);

}  // namespace ecos::broker
