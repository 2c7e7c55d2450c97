// What Prometheus sees of the jobs.
#include <algorithm>

#include "ecos/ecosd/jobs/jobs.hpp"

namespace ecos {
namespace {

/// A rested job's record for its summary is renewed when it lags by this share of the job's time.
constexpr double most_posted_lag = 0.02;
/// Longer than the time between two scrapes.
constexpr Seconds ended_job_lifetime{300};

using AddFigure = std::function<void(std::string_view name, std::optional<double> value)>;

/// The figures that a job keeps when it has ended, by their series' names after "ecos_job_".
void add_lasting_figures(const JobRecord& record, const AddFigure& add) {
  add("cpus", CpuSet::parse(record.cpus).value_or(CpuSet()).size());
  add("elapsed_seconds", record.elapsed().count());
  if (record.energy_j) add("energy_joules_total", record.energy_j->si());
  if (record.domain_j.contains("gpu")) add("gpu_energy_joules_total", record.domain_j.at("gpu").si());
  if (record.energy_j && record.estimated_saving_j) add("estimated_saving_joules", record.estimated_saving_j->si());
  add("estimated_slowdown_ratio", record.estimated_slowdown);
  add("max_slowdown_ratio", record.max_slowdown);
  add("estimated_waiting_ratio", record.estimated_waiting);
  add("imbalance_ratio", record.imbalance);
  add("control_group", record.control_group);
  if (!record.active_s || !record.capped_s) return;
  add("active_seconds_total", record.active_s->count());
  add("capped_seconds_total", record.capped_s->count());
}

void write_job(MetricPage& page, const Job& job, const JobView& view, bool counts_flops) {
  const std::string id = std::to_string(job.facts.job);
  const AddFigure add = [&](std::string_view name, std::optional<double> value) {
    page.add(fmt::format("ecos_job_{}", name), {id}, value);
  };
  add_lasting_figures(view.record, add);
  for (const auto& [budget, saving] : view.record.survey_saving_j)
    page.add("ecos_job_survey_saving_joules", {id, budget}, saving.si());
  add("clock_hertz", view.clock_hz.now);
  add("stall_ratio", view.stall_ratio.now);
  add("progress_ratio", job.progress);
  add("flops_progress_ratio", view.record.flops_share);
  if (!job.usage.counted) return;
  add("instructions_total", job.usage.instructions);
  if (counts_flops || job.usage.flops > 0) add("flops_total", job.usage.flops);
  if (job.usage.misses > 0) add("cache_misses_total", job.usage.misses);
}

}  // namespace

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
  write_ended(page);
  // Before the first tick, late requests may still wait.
  if (tally_.ticks() > 0 && idle_pace_.due(idle_.start_date, date_now())) record_idle();
}

void Jobs::write_ended(MetricPage& page) {
  for (const EndedJob& ended : ended_) {
    if (uptime() - ended.uptime > ended_job_lifetime + config_.metrics.refresh || find(ended.job) != nullptr) continue;
    const auto record = std::ranges::find(last_records_, ended.job, &JobRecord::job);
    if (record == last_records_.end()) continue;
    const AddFigure add = [&](std::string_view name, std::optional<double> value) {
      page.add("ecos_ended_job", {std::to_string(ended.job), std::string(name)}, value);
    };
    add_lasting_figures(*record, add);
    for (const auto& [budget, saving] : record->survey_saving_j) add("survey_saving_joules " + budget, saving.si());
  }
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
