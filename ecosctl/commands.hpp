#pragma once

#include <optional>
#include <string>

#include "ecos/reports/commands.hpp"

// ecosctl's subcommands for a node. Each returns its exit status.
namespace ecos::ctl {

inline constexpr Seconds daemon_timeout{5};

using reports::Common;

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

struct RebuildOptions {
  /// Slurm's prefix.
  std::optional<std::string> slurm;
  std::optional<std::string> output;
};

/// Without an id, these three mean the job that they run in.
Result<int> job(const Common& common, const std::optional<JobId>& id);
Result<int> explain_job(const Common& common, reports::Selection selection);
Result<int> progress(const Common& common, const std::optional<JobId>& id, double share);
Result<int> check(const Common& common);
Result<int> try_machine(const Common& common, const TryOptions& options);
/// With `each`, also prints the caps of every sample.
Result<int> replay(const Common& common, const std::string& trace, bool each);
Result<int> status(const Common& common);
/// With the exit statuses of a Nagios plugin.
Result<int> health(const Common& common);
Result<int> top(const Common& common, const TopOptions& options);
Result<int> set_paused(const Common& common, bool paused, const OrderOptions& options);
/// Without a limit among the options, it shows the one that stands.
Result<int> limit(const Common& common, const OrderOptions& options);
Result<int> restore(const Common& common);
Result<int> rebuild_plugin(const Common& common, const RebuildOptions& options);

}  // namespace ecos::ctl
