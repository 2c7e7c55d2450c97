#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ecos/base/result.hpp"

namespace ecos {

// Slurm's numbers for the steps that it names.
inline constexpr std::int64_t interactive_step = 0xFFFFFFFA;
inline constexpr std::int64_t batch_step = 0xFFFFFFFB;
inline constexpr std::int64_t extern_step = 0xFFFFFFFC;

/// "2" or "batch".
std::string step_name(std::int64_t step);

/// An id as Slurm writes it: 60, the array task 60_5, the component 60+1, and any of them with a step, as in 60.2.
struct JobId {
  std::int64_t job = 0;
  std::optional<std::int64_t> task;
  std::optional<std::int64_t> component;
  std::optional<std::string> step;

  /// Here and below, `facts` is a `JobRecord` or a `JobFacts`.
  static JobId of(const auto& facts) {
    if (facts.array_job) return {.job = *facts.array_job, .task = facts.array_task.value_or(0)};
    if (facts.het_job) return {.job = *facts.het_job, .component = facts.job - *facts.het_job};
    return {.job = facts.job};
  }

  /// A plain number also names all tasks of that array, and all components of that job.
  bool names(const auto& facts) const {
    const JobId own = of(facts);
    if (!task && !component) return job == facts.job || job == own.job;
    return job == own.job && task == own.task && component == own.component;
  }

  JobId without_step() const { return {job, task, component}; }
  std::string to_string() const;
};

Result<JobId> parse_job_id(std::string_view text);

}  // namespace ecos
