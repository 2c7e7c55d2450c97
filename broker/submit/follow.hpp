#pragma once

#include "ecos/broker/slurm/queueing.hpp"
#include "ecos/broker/submit/records.hpp"

namespace ecos::broker {

/// Asks the sites for the tasks' states, which also finds jobs whose ids were lost. Fails if a site does not answer;
/// what the others said is kept. With `failed_too`, a site is also asked if its tasks have only failed, since the user
/// may have requeued them.
Result<> refresh_states(Submission& submission, bool failed_too = false);
/// Takes in what one site said to `refresh_states`.
void apply_site_report(Submission& submission, const std::string& site, const slurm::JobStates& report);

/// Refreshes a submission, fetches the files and records of the tasks that have ended, and saves it. `trouble` gets
/// what is left to another try.
Result<Submission> follow_submission(const SubmissionStore& store, const std::string& id, bool wait,
                                     RecordFetcher& records, std::vector<std::string>& trouble);

/// Cancels what is queued, and gives up what is not.
Result<> cancel_submission(Submission& submission);

}  // namespace ecos::broker
