#pragma once

#include <array>
#include <variant>

#include "ecos/base/json.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

// A record's fields as tables, from which all that reads or writes one works.
namespace ecos {

template <class Record, class... Types>
using MemberOf = std::variant<Types Record::*...>;

template <class Record>
struct RecordField {
  std::string_view name;
  MemberOf<Record, std::string, std::optional<std::string>, std::int64_t, std::optional<std::int64_t>, bool,
           std::optional<bool>, Seconds, std::optional<Seconds>, std::optional<Energy>, std::optional<Frequency>,
           std::optional<Power>, std::optional<double>, std::vector<std::string>, NamedEnergy, std::vector<StepRecord>>
      member;
};

#define ECOS_EACH(macro, ...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(macro, __VA_ARGS__))
#define ECOS_FIELD(name) RecordField<JobRecord>{#name, &JobRecord::name},
#define ECOS_STEP_FIELD(name) RecordField<StepRecord>{#name, &StepRecord::name},
// clang-format off
inline constexpr std::array record_fields{
    ECOS_EACH(ECOS_FIELD, cluster, job, restart, het_job, array_job, array_task, partition, account, uid, user, name,
              tag, nodes, node, node_type, node_cores, cores, cpus, start, end, state, exit_status, energy_j, scope,
              package_j, dram_j, apportioned, gaps, coarse, mode, max_slowdown, touched, active_s, capped_s,
              memory_bound_s, clock_hz, estimated_saving_j, estimated_slowdown, why_untouched, notes)
    ECOS_EACH(ECOS_FIELD, progress_measure, flops_share, estimated_waiting, imbalance, imbalance_basis, waiting_known_s,
              work_rank_s, work_mean, work_max, flops_rank_s, flops_mean, flops_max, uncore_capped_s, uncore_cap_hz,
              power_limited_s, power_limit_w, power_limit_reason, uncounted_s, held_down_s, domain_j, gpus, gpus_shared,
              confirmed, suspended_s, extrapolated_s, steps)
    ECOS_EACH(ECOS_FIELD, site_mode, control_group, control_share, survey_saving_j, surveyed_share, core_capped_s,
              core_cap_hz, baseline_hz, capped_from_s, capped_until_s, why_capped, why_uncapped)};
inline constexpr std::array step_fields{
    ECOS_EACH(ECOS_STEP_FIELD, step, count, start, elapsed_s, exit_status, energy_j, estimated_saving_j,
              estimated_slowdown)};
// clang-format on
#undef ECOS_STEP_FIELD
#undef ECOS_FIELD
#undef ECOS_EACH

}  // namespace ecos
