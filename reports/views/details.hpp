#pragma once

#include "ecos/base/json.hpp"
#include "ecos/reports/sums/rows.hpp"

// What is shown of a single job beyond its row.
namespace ecos::reports {

/// A step on all of its nodes.
struct StepSum {
  /// As Slurm writes it.
  std::string id;
  std::string step;
  std::int64_t restart = 0;
  std::int64_t count = 1;
  std::int64_t nodes = 0;
  Seconds start{};
  /// The longest, and the worst, of its nodes.
  Seconds elapsed_s{};
  std::optional<std::int64_t> exit_status;
  std::optional<double> estimated_slowdown;
  std::optional<Energy> energy_j;
  std::optional<Energy> estimated_saving_j;
};

/// In the order of their starts.
std::vector<StepSum> merge_steps(std::span<const JobRecord> records);
/// With `outside`, a last row has the job's energy that is in none of them.
std::string step_table(std::span<const StepSum> steps, const TimeZone& zone,
                       std::optional<Energy> outside = std::nullopt);

Json details_as_json(const Row& job);
std::string details_as_text(const Row& job, const TimeZone& zone);

}  // namespace ecos::reports
