// What users and Prometheus see of the jobs.
#include <algorithm>

#include "ecos/ecosd/jobs/jobs.hpp"

namespace ecos {
namespace {

/// A rested job's record for its summary is renewed when it lags by this share of the job's time.
constexpr double most_posted_lag = 0.02;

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

void write_job(MetricPage& page, const Job& job, const JobView& view, bool counts_flops) {
  const std::string id = std::to_string(job.facts.job);
  const JobRecord& record = view.record;
  const auto add = [&](std::string_view name, std::optional<double> value) { page.add(name, {id}, value); };
  add("ecos_job_cpus", static_cast<double>(job.cpus.size()));
  if (record.energy_j) add("ecos_job_energy_joules_total", record.energy_j->si());
  if (record.energy_j && record.estimated_saving_j)
    add("ecos_job_estimated_saving_joules", record.estimated_saving_j->si());
  add("ecos_job_estimated_slowdown_ratio", record.estimated_slowdown);
  add("ecos_job_max_slowdown_ratio", record.max_slowdown);
  add("ecos_job_clock_hertz", view.clock_hz.now);
  add("ecos_job_stall_ratio", view.stall_ratio.now);
  add("ecos_job_progress_ratio", job.progress);
  add("ecos_job_flops_progress_ratio", record.flops_share);
  add("ecos_job_estimated_waiting_ratio", record.estimated_waiting);
  add("ecos_job_imbalance_ratio", record.imbalance);
  if (!job.usage.counted) return;
  add("ecos_job_instructions_total", job.usage.instructions);
  if (counts_flops || job.usage.flops > 0) add("ecos_job_flops_total", job.usage.flops);
  if (job.usage.misses > 0) add("ecos_job_cache_misses_total", job.usage.misses);
  add("ecos_job_active_seconds_total", job.usage.active.count());
  add("ecos_job_capped_seconds_total", job.usage.capped.count());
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

void Jobs::write(MetricPage& page) {
  for (Job& job : jobs_) {
    if (!job.started()) continue;
    // A user chooses when a job starts, so its first energy figure must span a whole refresh too.
    if (job.usage.elapsed >= config_.metrics.refresh) {
      job.at_page_before = std::exchange(job.at_last_page, job.usage);
      if (!job.rested || job.usage.elapsed - job.rested->elapsed >= epilog_delay) job.show(job.usage);
      const Seconds lag = job.shown.elapsed - job.posted.value_or(Seconds());
      if (job.rested && lag > job.usage.elapsed * most_posted_lag) {
        job.posted = job.shown.elapsed;
        store_.post(summary_so_far(job));
      }
    }
    write_job(page, job, make_view(job, node_, config_), node_.counters.counts_flops());
  }
  outside_before_ = std::exchange(outside_, {}).sums();
  const ProgressFigures outside = outside_before_.figures();
  page.add("ecos_flops_progress_ratio", {}, outside.flops_share);
  page.add("ecos_estimated_waiting_ratio", {}, outside.estimated_waiting);
  page.add("ecos_imbalance_ratio", {}, outside.imbalance);
  page.add("ecos_jobs", {}, static_cast<double>(std::ranges::count_if(jobs_, &Job::started)));
  write_unallocated(page);
}

void Jobs::write_unallocated(MetricPage& page) {
  for (const EnergyDomain domain : energy_domains) {
    const auto energy = ledger_.unallocated_of_late()[domain];
    if (!energy) continue;
    Energy& published = published_unallocated_[domain];
    published = std::max(published, *energy);
    const std::string name(energy_domain_names.of(domain));
    page.add("ecos_unallocated_joules_total", {name}, published.si());
    page.add("ecos_reassigned_joules", {name}, (published - *energy).si());
  }
}

}  // namespace ecos
