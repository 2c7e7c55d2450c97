#include "ecos/ecosd/jobs/saved_jobs.hpp"

namespace ecos {

ECOS_JSON_FIELDS(inline, Spread, rank_time, mean, max)
ECOS_JSON_FIELDS(inline, ProgressSums, running, in_flops, waiting_known, waited, work, flops)
ECOS_JSON_FIELDS(inline, Usage, elapsed, energy, apportioned, gaps, coarse, touched, counted, active, capped,
                 memory_bound, busy, cycles, stall_cycles, instructions, uncapped_for, lost, saved, lost_unknown,
                 saved_unknown, progress, uncore_capped, uncore_cycles, power_limited, power_limits, unmetered, flops,
                 misses, uncounted, held_down, interrupted)
ECOS_JSON_FIELDS(inline, Step, request, cpus)
ECOS_JSON_FIELDS(inline, Job, facts, flags, environment, step_tag, cpus, steps, start_date, start_uptime, finished,
                 exit_status, progress, held_because, notes, usage, rested, shown)
ECOS_JSON_FIELDS(inline, MeterMark, path, value, uptime)
ECOS_JSON_FIELDS(inline, SavedJobs, boot_id, jobs, marks)

std::string format_saved_jobs(const SavedJobs& saved) {
  Json json = saved;
  json.update({{"format", "ecos-jobs"}, {"version", 1}});
  return to_text(json) + '\n';
}

Result<SavedJobs> parse_saved_jobs(std::string_view text) {
  Json json = parse_json(text);
  if (!json.is_object() || json["format"] != "ecos-jobs") return fail("it is damaged");
  if (json["version"] != 1) return fail("a later release wrote it");
  return decode<SavedJobs>(json);
}

}  // namespace ecos
