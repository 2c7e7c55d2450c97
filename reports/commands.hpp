#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ecos/base/parse.hpp"
#include "ecos/files/time_zone.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

// The subcommands of ecosctl that work from job records. Each returns its exit status.
namespace ecos::reports {

/// The flags that every subcommand takes.
struct Common {
  std::optional<std::string> config_file;
  bool json = false;
};

/// Which records, as the flags say it.
struct Selection {
  /// Files or folders; none means those of the config.
  std::vector<std::string> sources;
  bool no_index = false;
  std::optional<JobId> job;
  /// Plain numbers, which one pass over the records finds without an index.
  std::set<std::int64_t> jobs;
  std::optional<std::string> user;
  std::optional<std::string> tag;
  std::optional<std::string> account;
  std::optional<std::string> partition;
  /// Of a job's end. What they mean depends on the time zone.
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::optional<std::string> month;
  std::optional<TimeZone> timezone;

  /// Whether it leaves out some of a period's jobs.
  bool narrows_jobs() const { return job || !jobs.empty() || user || tag || account || partition; }
};

enum class Key : std::uint8_t { job, user, account, partition, cluster, tag, day, month };
inline constexpr Names<Key, 8> key_names{{"job", "user", "account", "partition", "cluster", "tag", "day", "month"}};
/// "account,partition".
Result<std::vector<Key>> parse_keys(std::string_view text);

/// A constant with its unit, or a file with a time series and a part of its column's heading.
struct RateOption {
  std::optional<std::string> value;
  std::optional<std::string> column;
};

struct ReportOptions : Selection {
  /// None means the default.
  std::vector<Key> by;
  std::optional<double> pue;
  RateOption price;
  RateOption carbon;
  /// Puts the rows of idle energy among the others in CSV and JSON too.
  bool idle = false;
  bool csv = false;
  /// The records themselves, in place of their sums.
  bool raw = false;
  std::optional<std::string> html;
};

struct ProofOptions : Selection {
  /// Half of the width that the saving's interval should have.
  double precision = 0.02;
};

struct ToSlurmOptions : Selection {
  bool dry_run = false;
  /// Also where Slurm has a figure of its own.
  bool overwrite = false;
  /// Also where some of a job's energy is missing.
  bool partial = false;
};

Result<int> report(const Common& common, const ReportOptions& options);
Result<int> proof(const Common& common, const ProofOptions& options);
/// `running` is this node's part of the job, if it runs here.
Result<int> explain(const Common& common, const Selection& selection, const std::optional<JobRecord>& running);
Result<int> to_slurm(const Common& common, ToSlurmOptions options);

}  // namespace ecos::reports
