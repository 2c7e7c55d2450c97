#include "ecos/broker/submit/records.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/broker/history/writer.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"

namespace ecos::broker {
namespace {

/// How long after a task's end its records are still asked for.
constexpr Seconds records_horizon(3600);
constexpr std::size_t most_jobs_a_pass = 10'000;

/// An ecosctl of the first release has no --jobs.
constexpr std::string_view report_script = R"sh(jobs=$1 since=$2
shift 2
ecosctl report --help | grep -q -e --jobs && exec ecosctl report --raw --jobs "$jobs" "$@"
exec ecosctl report --raw --user "$(id -un)" --since "$since" "$@")sh";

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
    if (record.scope.starts_with("package")) platform += task.platform_w * (record.elapsed() * record.node_share());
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

/// Where Slurm has forgotten a script that leaves no traces, or some of its elements, only the records tell how they
/// ended.
void settle_forgotten(SubmittedTask& task, std::span<const JobRecord> records) {
  std::map<std::string, std::int64_t> statuses;
  for (const JobRecord& record : records) {
    // A script may exit with 0 when its time limit ends it.
    const bool doubtful = record.exit_status == 0 && task.walltime_s && record.elapsed() >= *task.walltime_s;
    if (record.exit_status && !doubtful) statuses[std::to_string(record.array_task.value_or(0))] = *record.exit_status;
  }
  for (const auto& [element, status] : statuses) {
    if (!task.exited.contains(element)) task.note_exit(element, status);
  }
  if (task.state != "LOST") return;
  if (task.exit_status > 0) task.state = "FAILED";
  if (task.exit_status == 0 && std::ssize(task.exited) >= task.elements) task.state = "COMPLETED";
}

bool wants_records(const SubmittedTask& task) { return task.ended && task.started && !task.recorded; }

}  // namespace

void RecordFetcher::expect(const Submission& submission) {
  for (const SubmittedTask& task : submission.tasks) {
    if (task.job == 0 || task.recorded || (task.ended && !task.started)) continue;
    Source& source = source_of(submission.sites.at(task.site));
    source.expected.insert(task.job);
    source.since = std::min(source.since, submission.submitted - records_horizon);
  }
}

Result<> RecordFetcher::read_expected(const SubmissionSite& site, Source& source) {
  while (!source.expected.empty()) {
    Words ids;
    std::map<std::int64_t, std::vector<JobRecord>> found;
    while (!source.expected.empty() && ids.size() < most_jobs_a_pass) {
      const std::int64_t job = source.expected.extract(source.expected.begin()).value();
      ids.push_back(std::to_string(job));
      found[job].clear();
    }
    Words arguments{join(ids, ","), format_date(source.since)};
    if (!site.records.empty()) arguments.insert(arguments.end(), {"--records", site.records});
    source.last = ECOS_TRY(site.shell().patient(Seconds(120)).run(in_sh(report_script, arguments)));
    for (const std::string_view line : words(source.last.out, "\n")) {
      auto record = parse_record(line);
      const auto owner = record ? found.find(record->array_job.value_or(record->whole_job())) : found.end();
      if (owner != found.end()) owner->second.push_back(std::move(*record));
    }
    source.last.out.clear();
    found.merge(source.found);
    source.found = std::move(found);
  }
  return {};
}

Result<> RecordFetcher::store(std::span<const JobRecord> records) const {
  const auto history = ECOS_TRY(HistoryWriter::open(database_, HistoryWriter::Way::in_place));
  return history->transaction([&] {
    for (const JobRecord& record : records) history->add(record, format_record(record));
    return Result<>();
  });
}

Result<> RecordFetcher::fetch(Submission& submission) {
  std::vector<JobRecord> all;
  std::vector<SubmittedTask*> served;
  Result<> outcome;
  for (SubmittedTask& task : submission.tasks) {
    if (!wants_records(task)) continue;
    const SubmissionSite& site = submission.sites.at(task.site);
    Source& source = source_of(site);
    if (!source.found.contains(task.job) && outcome) {
      expect(submission);
      outcome = at("the records at " + quote(task.site), read_expected(site, source));
    }
    auto entry = source.found.extract(task.job);
    if (!entry) continue;
    std::vector<JobRecord>& records = entry.mapped();
    // Slurm's ids come round again.
    std::erase_if(records,
                  [&](const JobRecord& record) { return record.end < submission.submitted - records_horizon; });
    if (records.empty())
      task.measured.scope = source.last.status == 0 ? "no records" : "no records: " + source.last.complaint();
    if (task.as_written && (task.state == "LOST" || task.state == "FAILED")) settle_forgotten(task, records);
    if (!records.empty()) measure_task(task, records);
    task.recorded = task.recorded || source.last.status == 127 || date_now() > *task.ended + records_horizon;
    if (!records.empty()) served.push_back(&task);
    std::ranges::move(records, std::back_inserter(all));
  }
  const Result<> stored = all.empty() ? Result<>() : store(all);
  for (SubmittedTask* task : served) task->recorded = task->recorded && stored;
  return outcome ? stored : outcome;
}

}  // namespace ecos::broker
