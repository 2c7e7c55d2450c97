#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"
#include "ecos/protocol/progress.hpp"

namespace ecos {

inline constexpr int job_record_version = 1;
inline constexpr std::size_t max_record_bytes = 65536;
/// Users are told of `uncounted_s` and `held_down_s` above this share of their job's time.
inline constexpr double hindrance_worth_telling = 0.05;

/// One job on one node. Field names are the JSON keys; docs/formats.md describes each.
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

/// Hands over the records of a file, or of all *.jsonl files in a folder, in memory that does not grow with them.
/// A line that cannot be read goes to `complain` with its place, and reading goes on.
Result<> for_each_record(const std::string& path, const std::function<void(const JobRecord&)>& visit,
                         const std::function<void(const std::string&)>& complain);

void to_json(nlohmann::json& json, const JobRecord& value);
void from_json(const nlohmann::json& json, JobRecord& value);

}  // namespace ecos
