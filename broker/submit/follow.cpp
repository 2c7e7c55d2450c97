#include "ecos/broker/submit/follow.hpp"

#include <algorithm>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/broker/shell/staging.hpp"
#include "ecos/broker/submit/submit.hpp"

namespace ecos::broker {
namespace {

/// How long after a task's end its records are waited for.
constexpr Seconds records_patience(5);

Result<> stage_task_out(const SubmissionSite& site, SubmittedTask& task) {
  Result<> outcome;
  for (Transfer& transfer : task.stage_out) {
    if (transfer.done) continue;
    transfer.done = true;
    for (const std::string& element : transfer.per_element ? task.exited : std::set<std::string>{""}) {
      const std::string suffix = element.empty() ? "" : '.' + element;
      const auto found = copy_from_site(site.shell(), transfer.there + suffix, transfer.here + suffix);
      if (!found) {
        transfer.done = false;
        outcome = fail("cannot fetch {}: {}", printable(transfer.there), found.error().message);
      } else if (!*found) {
        task.problems.push_back(fmt::format("it left no {} to stage out", transfer.there + suffix));
      }
    }
  }
  return outcome;
}

void collect_results(Submission& submission, RecordFetcher& records, std::vector<std::string>& trouble) {
  for (SubmittedTask& task : submission.tasks) {
    const Result<> staged =
        task.ended && task.started ? stage_task_out(submission.sites.at(task.site), task) : Result<>();
    if (!staged) trouble.push_back(fmt::format("task {}: {}", quote(task.id), staged.error().message));
  }
  if (const Result<> fetched = records.fetch(submission); !fetched) trouble.push_back(fetched.error().message);
}

}  // namespace

Result<Submission> follow_submission(const SubmissionStore& store, const std::string& id, bool wait,
                                     RecordFetcher& records, std::vector<std::string>& trouble) {
  constexpr int most_failures = 5;
  int failures = 0;
  for (Seconds pause(0.25);; pause = std::min(pause * 1.2, Seconds(30))) {
    {
      const Fd lock = ECOS_TRY(store.lock(id));
      Submission submission = ECOS_TRY(store.load(id));
      std::vector<std::string> found;
      const Result<> asked = refresh_states(submission);
      if (!asked) found.push_back(asked.error().message);
      failures = asked ? 0 : failures + 1;
      collect_results(submission, records, found);
      ECOS_TRY(store.save(submission));
      const bool more = std::ranges::any_of(submission.tasks, [](const SubmittedTask& task) {
        return task.active() ||
               (task.ended && task.started && !task.recorded && date_now() < *task.ended + records_patience);
      });
      if (!wait || !more || failures == most_failures) {
        trouble.insert(trouble.end(), found.begin(), found.end());
        return submission;
      }
    }
    records.forget();
    std::this_thread::sleep_for(pause);
  }
}

Result<std::size_t> follow_submissions(const std::string& database, const std::string& job_name, bool wait) {
  const SubmissionStore store(database);
  RecordFetcher records(database);
  std::size_t active = 0;
  std::vector<std::string> trouble;
  for (const std::string& id : store.ids()) {
    if (!id.starts_with(plain_file_name(job_name) + '-') || ECOS_TRY(store.load(id)).name != job_name) continue;
    active += ECOS_TRY(follow_submission(store, id, wait, records, trouble)).active();
  }
  for (const std::string& message : trouble) warn_of_submission(message);
  return active;
}

}  // namespace ecos::broker
