#include "ecos/broker/submit/follow.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/broker/submit/staging.hpp"
#include "ecos/broker/submit/submit.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"

namespace ecos::broker {
namespace {

/// How long after a task's end its records are waited for, and how long they are still asked for.
constexpr Seconds records_patience(5);
constexpr Seconds records_horizon(3600);

Result<> stage_task_out(const SubmissionSite& site, SubmittedTask& task) {
  Result<> outcome;
  for (Transfer& transfer : task.stage_out) {
    if (transfer.done) continue;
    transfer.done = true;
    for (const std::string& element : transfer.per_element ? task.exited : std::vector<std::string>(1)) {
      const std::string suffix = element.empty() ? "" : '.' + element;
      const auto found = copy_from_site(site, task.control, {transfer.here + suffix, transfer.there + suffix});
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

/// Energy is added up only if every node has a metered record, since a part would pass for the whole.
void measure_task(SubmittedTask& task, std::span<const JobRecord> records) {
  std::map<std::int64_t, RecordSum> elements;
  std::map<std::int64_t, std::int64_t> nodes_missing;
  RecordSum all;
  Energy platform;
  for (const JobRecord& record : records) {
    all.add(record);
    elements[record.whole_job()].add(record);
    --nodes_missing.try_emplace(record.whole_job(), record.nodes).first->second;
    const double share =
        record.node_cores > 0 ? static_cast<double>(record.cores) / static_cast<double>(record.node_cores) : 1;
    if (record.scope.starts_with("package")) platform += task.platform_w * (record.elapsed() * share);
  }
  const auto count = static_cast<double>(elements.size());
  Seconds time{};
  for (const auto& [job, sum] : elements) time += sum.elapsed() / count;
  task.measured = {.time_s = time, .scope = all.describe_scope(), .records = records.size()};
  const bool whole = std::ranges::all_of(nodes_missing, [](const auto& entry) { return entry.second <= 0; });
  task.recorded = whole && elements.size() >= task.exited.size();
  if (!whole) task.measured.scope = "some nodes have no record";
  if (!whole || !all.energy || all.unmetered > 0) return;
  task.measured.energy_j = *all.energy / count;
  task.measured.node_energy_j = (*all.energy + platform) / count;
}

Result<> fetch_task_records(const Submission& submission, SubmittedTask& task, const std::string& database) {
  const SubmissionSite& site = submission.sites.at(task.site);
  std::vector<std::string> arguments{"--job", std::to_string(task.job), "--raw"};
  if (!site.records.empty()) arguments.insert(arguments.end(), {"--records", site.records});
  const SiteReply reply = ECOS_TRY(site.shell(R"(exec ecosctl report "$@")", arguments, {}, Seconds(120)));
  std::vector<JobRecord> records;
  std::set<std::uint64_t> seen;
  for (const std::string_view line : words(reply.out, "\n")) {
    auto record = parse_record(line);
    // Slurm's ids come round again.
    const bool fresh = record && record->end > submission.submitted - records_horizon;
    if (fresh && seen.insert(record->fingerprint()).second) records.push_back(std::move(*record));
  }
  if (records.empty()) {
    task.measured.scope = reply.status == 0 ? "no records" : "no records: " + reply.complaint();
  } else {
    const History history = ECOS_TRY(History::open(database, true));
    ECOS_TRY(history.transaction([&]() -> Result<> {
      for (const JobRecord& record : records) ECOS_TRY(history.add(record));
      return {};
    }));
    measure_task(task, records);
  }
  task.recorded = task.recorded || reply.status == 127 || date_now() > *task.ended + records_horizon;
  return {};
}

void collect_results(Submission& submission, const std::string& database, std::vector<std::string>& trouble) {
  for (SubmittedTask& task : submission.tasks) {
    if (!task.ended || !task.started) continue;
    for (const Result<>& step : {stage_task_out(submission.sites.at(task.site), task),
                                 task.recorded ? Result<>() : fetch_task_records(submission, task, database)}) {
      if (!step) trouble.push_back(fmt::format("task {}: {}", quote(task.id), step.error().message));
    }
  }
}

}  // namespace

Result<Submission> follow_submission(const std::string& database, const std::string& id, bool wait,
                                     std::vector<std::string>& trouble) {
  constexpr int most_failures = 5;
  const SubmissionStore store(database);
  int failures = 0;
  for (Seconds pause(0.25);; pause = std::min(pause * 1.2, Seconds(30))) {
    {
      const Fd lock = ECOS_TRY(store.lock(id));
      Submission submission = ECOS_TRY(store.load(id));
      std::vector<std::string> found;
      const Result<> asked = refresh_states(submission);
      if (!asked) found.push_back(asked.error().message);
      failures = asked ? 0 : failures + 1;
      collect_results(submission, database, found);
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
    std::this_thread::sleep_for(pause);
  }
}

Result<std::size_t> follow_submissions(const std::string& database, const std::string& job_name, bool wait) {
  const SubmissionStore store(database);
  std::size_t active = 0;
  std::vector<std::string> trouble;
  for (const std::string& id : store.ids()) {
    if (!id.starts_with(plain_file_name(job_name) + '-') || ECOS_TRY(store.load(id)).name != job_name) continue;
    active += ECOS_TRY(follow_submission(database, id, wait, trouble)).active();
  }
  for (const std::string& message : trouble) warn_of_submission(message);
  return active;
}

}  // namespace ecos::broker
