#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/parse.hpp"
#include "ecos/protocol/jobs/job_id.hpp"

// ecosctl's subcommands. Each returns its exit status.
namespace ecos::ctl {

inline constexpr Seconds daemon_timeout{5};

/// The flags that every subcommand takes.
struct Common {
  std::optional<std::string> config_file;
  bool json = false;
};

struct TopOptions {
  Seconds every{1};
  /// Zero goes on until interrupted.
  int count = 0;
  /// One line for each refresh, even on a terminal.
  bool lines = false;
};

struct TryOptions {
  bool wanted = false;
  std::string output = "ecos-try.json";
  Seconds stage_length{4};
};

struct OrderOptions {
  std::optional<Seconds> duration;
  std::string reason;
  /// The inner nothing is "none".
  std::optional<std::optional<Power>> limit;
};

enum class Grouping : std::uint8_t { job, user, account, tag, day, month };
inline constexpr Names<Grouping, 6> grouping_names{{"job", "user", "account", "tag", "day", "month"}};

struct RecordFilter {
  /// Files or folders; none means those of the config.
  std::vector<std::string> sources;
  std::optional<JobId> job;
  std::optional<std::string> user;
  std::optional<std::string> tag;
  /// Of a job's end.
  std::optional<Seconds> since;
  std::optional<Seconds> until;
};

struct ReportOptions : RecordFilter {
  Grouping by = Grouping::job;
  bool csv = false;
  /// The records themselves, in place of their sums.
  bool raw = false;
};

struct ToSlurmOptions : RecordFilter {
  bool dry_run = false;
  /// Also where Slurm has a figure of its own.
  bool overwrite = false;
  /// Also where some of a job's energy is missing.
  bool partial = false;
};

Result<int> to_slurm(const Common& common, ToSlurmOptions options);
Result<int> report(const Common& common, const ReportOptions& options);
/// Without an id, these two mean the job that they run in.
Result<int> job(const Common& common, const std::optional<JobId>& id);
Result<int> progress(const Common& common, const std::optional<JobId>& id, double share);
Result<int> check(const Common& common);
Result<int> try_machine(const Common& common, const TryOptions& options);
/// With `each`, also prints the caps of every sample.
Result<int> replay(const Common& common, const std::string& trace, bool each);
Result<int> status(const Common& common);
Result<int> top(const Common& common, const TopOptions& options);
Result<int> set_paused(const Common& common, bool paused, const OrderOptions& options);
/// Without a limit among the options, it shows the one that stands.
Result<int> limit(const Common& common, const OrderOptions& options);
Result<int> restore(const Common& common);

}  // namespace ecos::ctl
