// What users see of the jobs.
#include <algorithm>

#include "ecos/ecosd/jobs/jobs.hpp"

namespace ecos {
namespace {

/// The job with that very number goes before the other tasks or components that the number names.
template <class Range>
auto* visible_job(Range& jobs, const JobId& id, std::optional<std::int64_t> asker) {
  decltype(jobs.data()) found = nullptr;
  for (auto& job : jobs) {
    const bool visible = job.started() && asker.value_or(job.facts.uid) == job.facts.uid;
    if (visible && id.names(job.facts) && (found == nullptr || job.facts.job == id.job)) found = &job;
  }
  return found;
}

auto no_such_job(const JobId& id, std::optional<std::int64_t> asker) {
  return fail("no job {}{} runs on this node; ask on one of its nodes, or use ecosctl report once it has ended",
              id.without_step().to_string(), asker ? " of yours" : "");
}

}  // namespace

Result<JobView> Jobs::view(const JobId& id, std::optional<std::int64_t> asker) const {
  const Job* job = visible_job(jobs_, id, asker);
  if (!job) return no_such_job(id, asker);
  return make_view(*job, node_, config_);
}

Result<> Jobs::set_progress(const JobId& id, std::optional<std::int64_t> asker, double progress) {
  Job* job = visible_job(jobs_, id, asker);
  if (!job) return no_such_job(id, asker);
  if (progress < 0 || progress > 1) return bad_input("progress lies between 0% and 100%");
  job->progress_at = job->usage.elapsed;
  // A share that falls starts a new count.
  if (!job->first_progress || progress < job->progress) job->first_progress.emplace(job->usage.elapsed, progress);
  job->progress = progress;
  return {};
}

JobFigures Jobs::figures(std::int64_t id, std::optional<std::int64_t> asker) const {
  JobFigures figures{.shared_records = config_.jobs.shared_records};
  const auto ended = std::ranges::find(last_records_, id, &JobRecord::job);
  if (const Job* job = visible_job(jobs_, {id}, asker); job != nullptr && job->facts.job == id) {
    figures.record = summary_so_far(*job);
  } else if (ended != last_records_.end() && asker.value_or(ended->uid) == ended->uid) {
    figures.record = *ended;
  }
  return figures;
}

std::vector<WorkStatus> Jobs::work(std::optional<std::int64_t> asker) const {
  std::vector<WorkStatus> work;
  CpuSet outside = node_.topology.cpus();
  for (const Job& job : jobs_) {
    if (job.started() && (!config_.jobs.is_private || asker.value_or(job.facts.uid) == job.facts.uid)) {
      work.push_back(
          {job.usage.progress.figures(), job.facts.job, job.cpus, JobId::of(job.facts).to_string(), job.suspended});
    }
    if (job.suspended) continue;
    for (const Cpu cpu : job.cpus) outside.remove(cpu);
  }
  // Work that has just begun is shown without waiting for a page.
  const ProgressSums sums = outside_before_.running.count() > 0 ? outside_before_ : outside_.sums();
  if (!outside.empty() && sums.running.count() > 0) work.push_back({sums.figures(), std::nullopt, outside});
  return work;
}

}  // namespace ecos
