#pragma once

#include "ecos/broker/ranking/rank.hpp"
#include "ecos/broker/submit/state.hpp"

namespace ecos::broker {

struct SubmitOptions {
  ChoiceOptions choice;
  bool dry_run = false;
  /// Submits a job that has been submitted before.
  bool again = false;
  bool json = false;
  /// Runs only what its latest submission has left undone.
  bool resume = false;
};

/// Stages in and queues the tasks that are not queued yet, and saves the submission.
Result<> queue_submission(const SubmissionStore& store, Submission& submission);

/// `identity` is any text that is the same for the same job. Yields the submission's id (empty for a dry run).
Result<std::string> submit_job(const Job& job, std::string_view identity, Knowledge& knowledge,
                               const SubmitOptions& options);

/// Brings this job name's unfinished submissions up to date (stage-out, records into the history), printing nothing but
/// warnings. Yields how many tasks still wait or run.
Result<std::size_t> follow_submissions(const std::string& database, const std::string& job_name, bool wait);

struct FollowOptions {
  /// Empty stands for all submissions.
  std::string id;
  std::string database = History::default_path();
  bool wait = false;
  bool json = false;
};

Result<int> run_submit(const SubmitOptions& options);
Result<int> run_status(const FollowOptions& options);
Result<int> run_cancel(const FollowOptions& options);

}  // namespace ecos::broker
