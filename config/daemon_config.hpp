#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "ecos/base/event_code.hpp"
#include "ecos/base/job_mode.hpp"
#include "ecos/base/parse.hpp"
#include "ecos/base/survey_budgets.hpp"
#include "ecos/files/time_zone.hpp"
#include "ecos/governor/settings.hpp"

namespace ecos {

inline constexpr std::string_view default_config_file = "/etc/ecos/ecosd.yaml";

enum class Mode : std::uint8_t { observe, survey, control };
inline constexpr Names<Mode, 3> mode_names{{"observe", "survey", "control"}};
inline constexpr Names<CounterChoice, 4> counter_names{{"auto", "likwid", "perf", "off"}};
inline constexpr Names<bool, 2> uncore_names{{"off", "auto"}};

struct MetricsSettings {
  /// Nothing serves no metrics.
  std::optional<std::string> listen = "127.0.0.1:9793";
  Seconds refresh{10};
  bool per_thread = false;

  bool operator==(const MetricsSettings&) const = default;
};

struct TraceSettings {
  /// Nothing records no trace.
  std::optional<std::string> file;
  double max_bytes = 1e9;

  bool operator==(const TraceSettings&) const = default;
};

struct PartitionSettings {
  std::optional<JobMode> mode;
  std::optional<double> max_slowdown;
};

struct JobSettings {
  JobMode mode = JobMode::on;
  JobMode with_gpus = JobMode::monitor;
  /// The range that a user's own budget is brought into.
  double least_budget = 0;
  double most_budget = 0.5;
  std::map<std::string, PartitionSettings> partitions;
  std::optional<std::string> shared_records;
  int keep_months = 24;
  /// An ordinary user sees only their own jobs.
  bool is_private = false;
  /// The share of jobs that is only monitored.
  double control_group = 0;
};

/// ecosd.yaml. docs/reference/configuration.md describes each key.
struct DaemonConfig {
  Mode mode = Mode::observe;
  GovernorSettings governor;
  Seconds interval{0.1};
  CounterSettings counters;
  std::optional<Frequency> floor;
  bool uncore = false;
  std::optional<Power> power_limit;
  std::optional<std::string> node_type;
  /// For the days and months of reports.
  TimeZone timezone;
  std::string run_dir = "/run/ecos";
  std::string state_dir = "/var/lib/ecos";
  MetricsSettings metrics;
  TraceSettings trace;
  JobSettings jobs;

  /// What is left of a slowdown budget in this mode.
  double within_mode(double budget) const {
    return mode == Mode::survey ? std::min(budget, survey_max_slowdown) : budget;
  }
};

Result<DaemonConfig> parse_daemon_config(std::string_view text, const std::string& name);
/// Without a path, reads the default file, or gives the defaults if there is none.
Result<DaemonConfig> load_daemon_config(const std::optional<std::string>& path);

Result<Seconds> parse_interval(std::string_view text);
/// "none" gives nothing.
Result<std::optional<Power>> parse_power_limit(std::string_view text);

}  // namespace ecos
