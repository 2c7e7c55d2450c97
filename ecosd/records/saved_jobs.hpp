#pragma once

#include "ecos/ecosd/books/idle.hpp"
#include "ecos/ecosd/jobs/job.hpp"

namespace ecos {

/// A job that has its record. Slurm's last calls about it may yet come.
struct EndedJob {
  std::int64_t job = 0;
  std::int64_t restart = 0;
  Seconds uptime{};
  bool had_epilog = false;
};

/// The books as `run_dir`/jobs and `state_dir`/jobs hold them for the next daemon.
struct SavedJobs {
  std::string boot_id;
  Seconds uptime{};
  /// By the clock that was last trusted.
  std::optional<Seconds> date;
  std::vector<Job> jobs;
  std::vector<EndedJob> ended;
  /// The meters' readings up to which the energy is counted.
  std::vector<MeterMark> marks;
  DomainEnergy unallocated;
  std::optional<IdleSpan> idle;
};

std::string format_saved_jobs(const SavedJobs& saved);
Result<SavedJobs> parse_saved_jobs(std::string_view text);
/// The later of the two files. One that cannot be read is logged.
std::optional<SavedJobs> load_saved_jobs(const DaemonConfig& config, const std::string& boot_id);

}  // namespace ecos
