// What users and Prometheus see of the jobs.
#include <algorithm>

#include "ecos/ecosd/jobs/jobs.hpp"

namespace ecos {
namespace {

template <class Range>
auto* visible_job(Range& jobs, std::int64_t id, std::optional<std::int64_t> asker) {
  const auto found = std::ranges::find_if(jobs, [&](const Job& job) {
    return job.facts.job == id && job.started() && asker.value_or(job.facts.uid) == job.facts.uid;
  });
  return found == jobs.end() ? nullptr : &*found;
}

auto no_such_job(std::int64_t id, std::optional<std::int64_t> asker) {
  return fail("no job {}{} runs on this node; ask on one of its nodes, or use ecosctl report once it has ended", id,
              asker ? " of yours" : "");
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

Result<JobView> Jobs::view(std::int64_t id, std::optional<std::int64_t> asker) const {
  const Job* job = visible_job(jobs_, id, asker);
  if (!job) return no_such_job(id, asker);
  return make_view(*job, node_, config_);
}

Result<> Jobs::set_progress(std::int64_t id, std::optional<std::int64_t> asker, double progress) {
  Job* job = visible_job(jobs_, id, asker);
  if (!job) return no_such_job(id, asker);
  if (progress < 0 || progress > 1) return bad_input("progress lies between 0% and 100%");
  job->progress = progress;
  return {};
}

JobFigures Jobs::figures(std::int64_t id, std::optional<std::int64_t> asker) const {
  JobFigures figures{.shared_records = config_.jobs.shared_records};
  const auto ended = std::ranges::find(ended_, id, &JobRecord::job);
  if (const Job* job = visible_job(jobs_, id, asker)) {
    figures.record = record(*job, job->shown, "running");
  } else if (ended != ended_.end() && asker.value_or(ended->uid) == ended->uid) {
    figures.record = *ended;
  }
  return figures;
}

std::vector<WorkStatus> Jobs::work() const {
  std::vector<WorkStatus> work;
  CpuSet outside = node_.topology.cpus();
  for (const Job& job : jobs_) {
    if (job.started()) work.push_back({job.usage.progress.figures(), job.facts.job, job.cpus});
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
      if (!job.rested || job.usage.elapsed - job.rested->elapsed >= epilog_delay) job.shown = job.usage;
    }
    write_job(page, job, make_view(job, node_, config_), node_.counters.counts_flops());
  }
  outside_before_ = std::exchange(outside_, {}).sums();
  const ProgressFigures outside = outside_before_.figures();
  page.add("ecos_flops_progress_ratio", {}, outside.flops_share);
  page.add("ecos_estimated_waiting_ratio", {}, outside.estimated_waiting);
  page.add("ecos_imbalance_ratio", {}, outside.imbalance);
  page.add("ecos_jobs", {}, static_cast<double>(std::ranges::count_if(jobs_, &Job::started)));
  for (std::size_t domain = 0; domain < ledger_.unallocated().size(); ++domain) {
    const auto energy = ledger_.unallocated().at(domain);
    if (energy)
      page.add("ecos_unallocated_joules_total", {std::string(energy_domain_names.list.at(domain))}, energy->si());
  }
}

}  // namespace ecos
