#pragma once

#include "ecos/broker/jobs/job.hpp"
#include "support.hpp"

namespace ecos::broker::job_tests {

using criteria::Amount;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// Throws if the text is refused, which fails the test.
inline Job job_from(std::string_view text) {
  Result<Job> job = parse_job(text, "job");
  if (!job) throw std::runtime_error(job.error().message);
  return *job;
}

inline JobTask task_from(std::string_view text) { return job_from(text).tasks.at(0); }

inline std::string refusal_of(std::string_view text) {
  const Result<Job> job = parse_job(text, "job");
  EXPECT_TRUE(job || job.error().blame == Blame::input);
  return error_of(job);
}

inline std::vector<criteria::Kernel> first_kernels(const JobTask& task) {
  return task.request.plans.at(0).groups.at(0).kernels;
}

inline Amount first_amount(const JobTask& task) { return first_kernels(task).at(0).alternatives.at(0).amount; }

}  // namespace ecos::broker::job_tests
