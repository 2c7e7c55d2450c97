#include "ecos/ecosd/metrics/catalogue.hpp"

#include <algorithm>
#include <array>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

constexpr auto counter = prometheus::MetricType::Counter;
constexpr auto gauge = prometheus::MetricType::Gauge;

constexpr auto catalogue = std::to_array<MetricDefinition>({
    {"ecos_build_info", gauge, "version", "Always 1; the label holds the release."},
    {"ecos_node_info", gauge, "node_type,mode,policy,counters,driver",
     "Always 1; the labels describe the node and its settings."},
    {"ecos_energy_joules_total", counter, "domain,socket",
     "Measured energy. The domains package, dram and gpu add up; psys and node each contain them. Only the first two "
     "have a socket other than all."},
    {"ecos_gpu_energy_joules_total", counter, "gpu", "Measured energy of each GPU, by its PCI address."},
    {"ecos_energy_gaps_total", counter, "domain,socket",
     "Times that a meter was reset or could not be followed, so that energy went uncounted."},
    {"ecos_estimated_uncapped_joules_total", counter, "socket",
     "Estimate of the package and DRAM energy that the same work would have taken without caps."},
    {"ecos_survey_saving_joules_total", counter, "budget",
     "With mode: survey, an estimate of the package and DRAM energy that control would have saved at that budget."},
    {"ecos_stall_ratio", gauge, "socket", "Share of the running threads' cycles that stalled on memory."},
    {"ecos_clock_hertz", gauge, "socket", "Measured clock of the running threads."},
    {"ecos_cap_hertz", gauge, "socket", "Mean upper bound on the clock; the baseline where there is no cap."},
    {"ecos_baseline_hertz", gauge, "socket", "Mean upper bound on the clock without ECOS."},
    {"ecos_active_seconds_total", counter, "socket", "Time that threads ran, summed over threads."},
    {"ecos_capped_seconds_total", counter, "socket",
     "Time that threads ran under a cap of either clock, summed over threads."},
    {"ecos_memory_bound_seconds_total", counter, "socket",
     "Time that threads ran with a stall ratio of at least 30%, summed over threads."},
    {"ecos_estimated_lost_seconds_total", counter, "socket",
     "Estimate of the time that caps cost, summed over threads."},
    {"ecos_allowed_lost_seconds_total", counter, "socket",
     "Time that the slowdown budgets allowed caps to cost, summed over threads."},
    {"ecos_cap_transitions_total", counter, "socket", "Changes of a core clock's cap."},
    {"ecos_cap_write_errors_total", counter, "", "Writes of a limit that failed."},
    {"ecos_online_cpus", gauge, "", "The node's CPUs."},
    {"ecos_cpus", gauge, "reason", "CPUs by the reason for their cap, or for having none."},
    {"ecos_troubled_cpus", gauge, "trouble",
     "CPUs whose cap is stuck, yielded to another writer, ineffective or unwritable."},
    {"ecos_uncore_cap_hertz", gauge, "socket",
     "Mean upper bound on the uncore's clock; its baseline where there is no cap."},
    {"ecos_uncore_baseline_hertz", gauge, "socket", "Mean upper bound on the uncore's clock without ECOS."},
    {"ecos_uncore_capped_seconds_total", counter, "socket",
     "Time that threads ran under an uncore cap, summed over threads."},
    {"ecos_uncore_cpus", gauge, "reason", "CPUs by the reason for their uncore's cap, or for its having none."},
    {"ecos_uncore_troubled_cpus", gauge, "trouble",
     "CPUs whose uncore's cap is stuck, yielded, ineffective, unwritable or locked by the firmware."},
    {"ecos_power_watts", gauge, "",
     "Mean power as a limit counts it: by the node's meter, else package, DRAM and GPUs plus platform_power."},
    {"ecos_power_limit_watts", gauge, "", "The node's power limit, while it has one."},
    {"ecos_power_limit_state", gauge, "state",
     "1 for the limit's state: slack or binding while it holds, else unreachable, no_meter, observing or paused."},
    {"ecos_source_up", gauge, "source",
     "Whether counters, cpufreq, and each of rapl, hwmon, cray and nvml that the node has, work."},
    {"ecos_counters_lent", gauge, "", "Whether ECOS has stepped aside for a job's or a user's own measurement."},
    {"ecos_flops_counted", gauge, "", "Whether the counters include floating-point work."},
    {"ecos_paused", gauge, "", "Whether the operator has paused capping."},
    {"ecos_max_slowdown_ratio", gauge, "", "The site's slowdown budget."},
    {"ecos_tick_duration_seconds", prometheus::MetricType::Histogram, "", "Time from the start of a tick to its end."},
    {"ecos_ticks_missed_total", counter, "", "Intervals that passed without a tick."},
    {"ecos_last_tick_timestamp_seconds", gauge, "", "When the control loop last refreshed these metrics."},
    {"ecos_refresh_interval_seconds", gauge, "", "How often the control loop should refresh them."},
    {"ecos_jobs", gauge, "", "Slurm jobs on the node."},
    {"ecos_unallocated_joules_total", counter, "domain", "Measured energy that went to no job."},
    {"ecos_reassigned_joules", gauge, "domain",
     "The part of that which went to a job afterwards. The counter stands still until this is zero again."},
    {"ecos_flops_progress_ratio", gauge, "",
     "Of the work outside any job: share of the time in which progress was counted in flops, not in instructions."},
    {"ecos_estimated_waiting_ratio", gauge, "",
     "Of the work outside any job: estimate of the share of the time that it would wait at full speed."},
    {"ecos_imbalance_ratio", gauge, "",
     "Of the work outside any job: one minus the mean work of its CPUs over the busiest one's."},
    {"ecos_job_cpus", gauge, "job_id", "CPUs that the job holds on the node."},
    {"ecos_job_energy_joules_total", counter, "job_id",
     "The job's measured energy: its part of the node meter, or else of package, DRAM and GPUs."},
    {"ecos_job_estimated_saving_joules", gauge, "job_id", "Estimate of the energy that caps have saved the job."},
    {"ecos_job_estimated_slowdown_ratio", gauge, "job_id", "Estimate of how much caps have slowed the job."},
    {"ecos_job_max_slowdown_ratio", gauge, "job_id", "The job's slowdown budget."},
    {"ecos_job_clock_hertz", gauge, "job_id", "Measured clock of the job's running threads."},
    {"ecos_job_stall_ratio", gauge, "job_id", "Share of the job's cycles that stalled on memory."},
    {"ecos_job_instructions_total", counter, "job_id", "Instructions that the job's threads retired."},
    {"ecos_job_flops_total", counter, "job_id",
     "The job's floating-point work: operations on AMD, instructions of any width on Intel."},
    {"ecos_job_cache_misses_total", counter, "job_id", "The job's misses of the last-level cache."},
    {"ecos_job_active_seconds_total", counter, "job_id", "Time that the job's threads ran, summed over threads."},
    {"ecos_job_capped_seconds_total", counter, "job_id", "Time that they ran under a cap, summed over threads."},
    {"ecos_job_progress_ratio", gauge, "job_id", "What the job last reported with ecosctl progress."},
    {"ecos_job_flops_progress_ratio", gauge, "job_id",
     "Share of the job's time so far in which progress was counted in flops, not in instructions."},
    {"ecos_job_estimated_waiting_ratio", gauge, "job_id",
     "Estimate of the share of the job's time so far that its ranks would wait at full speed."},
    {"ecos_job_imbalance_ratio", gauge, "job_id",
     "One minus the mean work of the job's ranks on the node over the busiest one's, so far."},
    {"ecos_job_survey_saving_joules", gauge, "job_id,budget",
     "With mode: survey, an estimate of what control would have saved the job so far at that budget."},
    {"ecos_job_gpu_energy_joules_total", counter, "job_id", "The part of the job's energy that its GPUs used."},
    {"ecos_job_elapsed_seconds", gauge, "job_id", "How long the job has run, without suspensions."},
    {"ecos_job_control_group", gauge, "job_id", "Whether the job was drawn for the control group, if it could be."},
    {"ecos_ended_job", gauge, "ended_job,figure",
     "For five minutes after a job's end: its final figures, each named as its series without ecos_job_."},
    {"ecos_thread_stall_ratio", gauge, "cpu",
     "With metrics.per_thread: share of the thread's cycles that stalled on memory."},
    {"ecos_thread_clock_hertz", gauge, "cpu", "With metrics.per_thread: the thread's measured clock."},
    {"ecos_thread_cap_hertz", gauge, "cpu", "With metrics.per_thread: the upper bound on the thread's clock."},
});

}  // namespace

std::span<const MetricDefinition> metric_catalogue() { return catalogue; }

prometheus::ClientMetric& MetricPage::new_series(std::string_view name, std::initializer_list<std::string> labels) {
  const auto index =
      static_cast<std::size_t>(std::ranges::find(catalogue, name, &MetricDefinition::name) - catalogue.begin());
  const MetricDefinition& definition = catalogue.at(index);
  prometheus::MetricFamily& family = families_[index];
  if (family.metric.empty()) family = {std::string(name), std::string(definition.help), definition.type, {}};
  prometheus::ClientMetric& series = family.metric.emplace_back();
  const auto names = words(definition.labels, ",");
  for (const std::string& value : labels) series.label.push_back({std::string(names.at(series.label.size())), value});
  return series;
}

void MetricPage::add(std::string_view name, std::initializer_list<std::string> labels, std::optional<double> value) {
  if (!value) return;
  prometheus::ClientMetric& series = new_series(name, labels);
  series.counter.value = series.gauge.value = *value;
}

void MetricPage::add_histogram(std::string_view name, prometheus::ClientMetric::Histogram histogram) {
  new_series(name, {}).histogram = std::move(histogram);
}

std::vector<prometheus::MetricFamily> MetricPage::take() {
  std::erase_if(families_, [](const prometheus::MetricFamily& family) { return family.metric.empty(); });
  return std::move(families_);
}

}  // namespace ecos
