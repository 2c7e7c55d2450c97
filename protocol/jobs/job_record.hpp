#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/base/text.hpp"
#include "ecos/base/units.hpp"
#include "ecos/protocol/jobs/job_id.hpp"
#include "ecos/protocol/progress.hpp"

namespace ecos {

inline constexpr int job_record_version = 1;
inline constexpr std::size_t max_record_bytes = 65536;
/// Users are told of `uncounted_s` and `held_down_s` above this share of their job's time.
inline constexpr double hindrance_worth_telling = 0.05;

/// By the name of a domain, such as "package" or "gpu", or of a survey's budget.
using NamedEnergy = std::map<std::string, Energy, std::less<>>;

/// A part of its job's figures.
struct StepRecord {
  /// As Slurm names it, or `later_steps`.
  std::string step;
  std::int64_t count = 1;
  Seconds start{};
  Seconds elapsed_s{};
  std::optional<std::int64_t> exit_status;
  std::optional<Energy> energy_j;
  std::optional<Energy> estimated_saving_j;
  std::optional<double> estimated_slowdown;

  bool operator==(const StepRecord&) const = default;
};

/// So many steps fit into a record. The rest are summed up in one more.
inline constexpr std::size_t most_listed_steps = 256;
inline constexpr std::string_view later_steps = "later";

/// One job on one node, or what no job used there for a while. Field names are the JSON keys; docs/reference/formats.md
/// describes each.
struct JobRecord {
  std::string cluster;
  std::int64_t job = 0;
  std::int64_t restart = 0;
  std::optional<std::int64_t> het_job;
  std::optional<std::int64_t> array_job;
  std::optional<std::int64_t> array_task;
  std::string partition;
  std::string account;
  std::int64_t uid = 0;
  std::string user;
  std::string name;
  std::string tag;
  std::int64_t nodes = 1;

  std::string node;
  std::string node_type;
  std::int64_t node_cores = 0;
  std::int64_t cores = 0;
  std::string cpus;
  Seconds start{};
  Seconds end{};
  std::string state;
  std::optional<std::int64_t> exit_status;

  std::optional<Energy> energy_j;
  std::string scope;
  std::optional<Energy> package_j;
  std::optional<Energy> dram_j;
  bool apportioned = false;
  bool gaps = false;
  bool coarse = false;

  std::string mode;
  std::optional<double> max_slowdown;
  bool touched = false;
  std::optional<Seconds> active_s;
  std::optional<Seconds> capped_s;
  std::optional<Seconds> memory_bound_s;
  std::optional<Frequency> clock_hz;
  std::optional<Energy> estimated_saving_j;
  std::optional<double> estimated_slowdown;
  std::string why_untouched;
  std::vector<std::string> notes;

  std::optional<Seconds> uncore_capped_s;
  std::optional<Frequency> uncore_cap_hz;
  std::optional<Seconds> power_limited_s;
  std::optional<Power> power_limit_w;
  std::optional<std::string> power_limit_reason;
  std::optional<Seconds> uncounted_s;
  std::optional<Seconds> held_down_s;

  NamedEnergy domain_j;
  std::vector<std::string> gpus;
  std::optional<bool> gpus_shared;
  std::optional<bool> confirmed;
  std::optional<Seconds> suspended_s;
  std::optional<Seconds> extrapolated_s;
  std::vector<StepRecord> steps;

  std::optional<std::string> site_mode;
  std::optional<bool> control_group;
  std::optional<double> control_share;
  NamedEnergy survey_saving_j;
  std::optional<double> surveyed_share;
  std::optional<Seconds> core_capped_s;
  std::optional<Frequency> core_cap_hz;
  std::optional<Frequency> baseline_hz;
  std::optional<Seconds> capped_from_s;
  std::optional<Seconds> capped_until_s;
  std::optional<std::string> why_capped;
  std::optional<std::string> why_uncapped;

  std::optional<std::string> progress_measure;
  std::optional<double> flops_share;
  std::optional<double> estimated_waiting;
  std::optional<double> imbalance;
  std::optional<std::string> imbalance_basis;
  std::optional<Seconds> waiting_known_s;
  std::optional<Seconds> work_rank_s;
  std::optional<double> work_mean;
  std::optional<double> work_max;
  std::optional<Seconds> flops_rank_s;
  std::optional<double> flops_mean;
  std::optional<double> flops_max;

  /// Sets all of the last group of fields.
  void set_progress(const ProgressSums& sums);
  ProgressSums progress() const;
  bool idle() const { return job == 0; }
  /// By the site's name for its type of node.
  bool simulated() const { return lower_case(node_type).find("simulated") != std::string::npos; }
  /// By which it counts in a day or a month. Idle time is recorded just after each hour.
  Seconds date() const { return idle() ? start : end; }
  /// Without the time that it was suspended.
  Seconds elapsed() const { return std::max(end - start - suspended_s.value_or(Seconds()), Seconds()); }
  /// Of its node's cores; all of them if it does not tell.
  double node_share() const {
    return node_cores > 0 ? static_cast<double>(cores) / static_cast<double>(node_cores) : 1;
  }
  /// `domain_j`, also of a record that lacks it.
  NamedEnergy energy_by_domain() const;
  /// The id under which the components of a heterogeneous job are one job.
  std::int64_t whole_job() const { return het_job.value_or(job); }
  /// Equal for two copies of one record.
  std::uint64_t fingerprint() const;
  bool operator==(const JobRecord&) const = default;
};

/// One line, with its line break.
std::string format_record(const JobRecord& record);
/// Takes any bytes.
Result<JobRecord> parse_record(std::string_view line);
/// The text after a key such as `"job":`, with its escapes. It lets a search pass over a line without parsing it.
std::string_view peek_record_field(std::string_view line, std::string_view quoted_key);

void to_json(nlohmann::json& json, const JobRecord& value);
void from_json(const nlohmann::json& json, JobRecord& value);

}  // namespace ecos
