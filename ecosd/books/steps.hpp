#pragma once

#include "ecos/ecosd/books/usage.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

namespace ecos {

/// A step's part of its job's usage. No joule is in two steps.
struct StepUsage {
  /// Nothing for the one that sums up the steps for which a record has no room.
  std::optional<std::int64_t> step;
  std::int64_t count = 0;
  Seconds start_date{};
  Seconds end_uptime{};
  Seconds elapsed{};
  std::optional<std::int64_t> exit_status;
  Amounts energy;
  CapEffects effects;
  /// A user chooses when steps start and end, so their true energy would be a fine reading. Users are shown a part of
  /// each of the job's public figures instead, by the weights since the figure before.
  Energy shown;
  Weights unshown;
};

/// A step's part of one CPU.
struct StepShare {
  std::size_t entry = 0;
  Cpu cpu = 0;
  double share = 0;
};

/// Hands the steps their parts of what the job's public usage has gained.
void show_steps(std::span<StepUsage> steps, const Usage& before, const Usage& now);

std::vector<StepRecord> exact_steps(std::span<const StepUsage> steps, const Usage& job);
/// `shown` is the job's last public usage, and `job` what its user is told now.
std::vector<StepRecord> public_steps(std::span<const StepUsage> steps, const Usage& shown, const Usage& job);

}  // namespace ecos
