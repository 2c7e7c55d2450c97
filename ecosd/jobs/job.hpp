#pragma once

#include <set>

#include "ecos/ecosd/jobs/ranks.hpp"
#include "ecos/ecosd/jobs/usage.hpp"
#include "ecos/protocol/job_messages.hpp"

namespace ecos {

struct Step {
  StepStart request;
  CpuSet cpus;
};

/// A job on this node.
struct Job {
  JobFacts facts;
  /// The job's own options, as opposed to those of single steps.
  JobOptions flags;
  JobOptions environment;
  /// From the first step that names one, if the job does not.
  std::optional<std::string> step_tag;
  /// Empty until the first step: a prolog does not know them.
  CpuSet cpus;
  std::vector<Step> steps;
  Seconds start_date{};
  Seconds start_uptime{};
  /// The step that was the whole job has ended.
  bool finished = false;
  std::optional<std::int64_t> exit_status;
  std::optional<double> progress;
  /// Why the job itself asked for full speed, if it ever did.
  std::string held_because;
  std::set<std::string> notes;

  Usage usage;
  /// While no step runs: the usage when the last one ended.
  std::optional<Usage> rested;
  /// The latest usage that ordinary users have been shown.
  Usage shown;

  /// What follows does not outlive the daemon. `usage.progress` is the sum of these two.
  ProgressSums earlier_progress;
  Ranks ranks;
  /// For the live view.
  Usage at_last_page;
  Usage at_page_before;
  ThreadSample at_full_speed;

  bool started() const { return !cpus.empty(); }
  bool running() const;
  /// Due whenever a step starts or ends: ranks of different steps need not do the same work.
  void compare_ranks_afresh() {
    earlier_progress = usage.progress;
    ranks = {};
  }
};

/// What a job and its steps come to under the site's settings.
struct Wish {
  JobMode mode = JobMode::on;
  double max_slowdown = 0;
  bool counters = false;
  /// Why the job runs at full speed, for the governor and for its user.
  std::optional<Reason> hold;
  std::string because;
  /// Requests that were overridden.
  std::vector<std::string> notes;
};

/// A step's option beats the job's; then come the environment, the partition's default and the site's. Without a
/// step, it is the wish for the job's CPUs on which no step runs.
Wish wish_of(const Job& job, const StepStart* step, const DaemonConfig& config);

/// Sets every CPU's constraint from the jobs. Where jobs or steps meet, the stricter wins. Returns whether a job wants
/// the counters for itself.
bool constrain(std::span<const Job> jobs, const Node& node, const DaemonConfig& config, std::span<Constraint> by_cpu);

/// `usage` is the job's own, or what users may see of it.
JobRecord make_record(const Job& job, const Usage& usage, std::string_view state, const Node& node,
                      const DaemonConfig& config);
JobView make_view(const Job& job, const Node& node, const DaemonConfig& config);

}  // namespace ecos
