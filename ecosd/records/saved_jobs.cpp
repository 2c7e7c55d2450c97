#include "ecos/ecosd/records/saved_jobs.hpp"

#include "ecos/ecosd/log.hpp"

namespace ecos {

// NOLINTBEGIN(misc-use-internal-linkage): in an unnamed namespace, argument-dependent lookup would miss these.
/// Version 1 has an array in the order of the domains.
template <class T>
void from_json(const Json& json, ByDomain<T>& value) {
  for (std::size_t i = 0; i < energy_domains.size(); ++i) {
    if (json.is_array() && i < json.size()) json[i].get_to(value.values.at(i));
    if (json.is_object())
      read_json_field(json, std::string(energy_domain_names.list.at(i)).c_str(), value.values.at(i));
  }
}

template <class T>
void to_json(Json& json, const ByDomain<T>& value) {
  json = Json::object();
  for (const EnergyDomain domain : energy_domains) {
    if (value[domain] != T()) json[std::string(energy_domain_names.of(domain))] = value[domain];
  }
}

/// An array, since every launch waits for hundreds of these to be saved.
template <class Step>
auto saved_fields(Step& step) {
  return std::tie(step.step, step.count, step.start_date, step.end_uptime, step.elapsed, step.exit_status, step.energy,
                  step.effects.touched, step.effects.active, step.effects.lost, step.effects.saved,
                  step.effects.interrupted, step.shown, step.unshown.cpus, step.unshown.gpus);
}

inline void to_json(Json& json, const StepUsage& step) {
  std::apply([&](const auto&... fields) { json = Json::array({Json(fields)...}); }, saved_fields(step));
}

inline void from_json(const Json& json, StepUsage& step) {
  std::size_t place = 0;
  std::apply([&](auto&... fields) { (read_json(json.at(place++), fields), ...); }, saved_fields(step));
}
// NOLINTEND(misc-use-internal-linkage)

ECOS_JSON_FIELDS(inline, Spread, rank_time, mean, max)
ECOS_JSON_FIELDS(inline, ProgressSums, running, in_flops, waiting_known, waited, work, flops)
ECOS_JSON_FIELDS(inline, Weights, cpus, gpus)
ECOS_JSON_FIELDS(inline, Prospect, covered, saved, lost)
ECOS_JSON_FIELDS(inline, IdleSpan, start_date, start_uptime, before)
ECOS_JSON_FIELDS(inline, Usage, elapsed, energy, apportioned, gaps, touched, counted, active, capped, memory_bound,
                 busy, cycles, stall_cycles, instructions, uncapped_for, lost, saved, lost_unknown, saved_unknown,
                 progress, uncore_capped, uncore_cycles, power_limited, power_limits, unmetered, flops, misses,
                 uncounted, held_down, interrupted, suspended, stepless, extrapolated, weights, gpus_shared,
                 core_capped, core_cap_cycles, baseline_cycles, capped_from, capped_until, capped_for, prospect)
ECOS_JSON_FIELDS(inline, Step, request, cpus, entry)
ECOS_JSON_FIELDS(inline, Job, facts, flags, environment, step_tag, cpus, steps, start_date, start_uptime, finished,
                 exit_status, progress, held_because, notes, usage, rested, shown, told, posted, confirmed, whole_node,
                 gpus, knows_gpus, gpus_come_with_node, cards, allocated_uptime, suspended, step_usage, control_share)
ECOS_JSON_FIELDS(inline, EndedJob, job, restart, uptime, had_epilog)
ECOS_JSON_FIELDS(inline, MeterMark, path, value, uptime)
ECOS_JSON_FIELDS(inline, SavedJobs, boot_id, uptime, date, jobs, ended, marks, unallocated, idle)

namespace {

constexpr int saved_jobs_version = 2;

/// Version 1 does not say when it was saved, nor which figures were extrapolated for how long.
void migrate_version_1(const Json& json, SavedJobs& saved) {
  for (const MeterMark& mark : saved.marks) saved.uptime = std::max(saved.uptime, mark.uptime);
  for (std::size_t i = 0; i < saved.jobs.size(); ++i) {
    Job& job = saved.jobs[i];
    saved.uptime = std::max(saved.uptime, job.start_uptime + job.usage.elapsed);
    if (job.rested) job.posted = job.shown.elapsed;
    const Json shown = json["jobs"][i].value("shown", Json::object());
    if (shown.value("coarse", Json()) != true) continue;
    job.told = std::exchange(job.shown, {});
    job.told->extrapolated = job.told->elapsed;
  }
}

}  // namespace

std::string format_saved_jobs(const SavedJobs& saved) {
  Json json = saved;
  json.update({{"format", "ecos-jobs"}, {"version", saved_jobs_version}});
  return to_text(json) + '\n';
}

Result<SavedJobs> parse_saved_jobs(std::string_view text) {
  Json json = parse_json(text);
  if (!json.is_object() || json["format"] != "ecos-jobs") return fail("it is damaged");
  if (json["version"] != 1 && json["version"] != saved_jobs_version) return fail("a later release wrote it");
  SavedJobs saved = ECOS_TRY(decode<SavedJobs>(json));
  if (json["version"] == 1) migrate_version_1(json, saved);
  for (const Job& job : saved.jobs) {
    for (const Step& step : job.steps) {
      if (step.entry >= job.step_usage.size()) return fail("it is damaged");
    }
  }
  return saved;
}

std::optional<SavedJobs> load_saved_jobs(const DaemonConfig& config, const std::string& boot_id) {
  const auto order = [&](const SavedJobs& saved) {
    const bool this_boot = saved.boot_id == boot_id;
    return std::pair(this_boot, this_boot ? saved.uptime : saved.date.value_or(Seconds()));
  };
  std::optional<SavedJobs> latest;
  for (const std::string& path : {config.state_dir + "/jobs", running_jobs_file(config.run_dir)}) {
    if (!exists(path)) continue;
    auto saved = read_file(path, 64U << 20U).and_then(parse_saved_jobs);
    if (!saved) {
      log(Severity::warning, fmt::format("{}: {}; jobs that only it knows get no record", path, saved.error().message));
    } else if (!latest || order(*saved) > order(*latest)) {
      latest = std::move(*saved);
    }
  }
  return latest;
}

}  // namespace ecos
