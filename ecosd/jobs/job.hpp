#pragma once

#include <set>

#include "ecos/base/time.hpp"
#include "ecos/ecosd/books/ranks.hpp"
#include "ecos/ecosd/books/steps.hpp"
#include "ecos/protocol/jobs/job_messages.hpp"

namespace ecos {

struct Step {
  StepStart request;
  CpuSet cpus;
  /// Its place in the job's `step_usage`. A passive step has none.
  std::optional<std::size_t> entry;
};

/// A job on this node.
struct Job {
  JobFacts facts;
  /// They come from Slurm's controller.
  bool confirmed = false;
  /// The job's own options, as opposed to those of single steps.
  JobOptions flags;
  JobOptions environment;
  /// From the first step that names one, if the job does not.
  std::optional<std::string> step_tag;
  /// Empty until the first step, or until the controller tells them.
  CpuSet cpus;
  bool whole_node = false;
  /// Nothing from a plugin that does not name them. Unless `knows_gpus`, they are only those that steps have had.
  std::optional<std::vector<GpuSlot>> gpus;
  bool knows_gpus = false;
  /// Slurm does not deal them out.
  bool gpus_come_with_node = false;
  /// The addresses of those that it was charged for.
  std::set<std::string> cards;
  std::vector<Step> steps;
  Seconds start_date{};
  Seconds start_uptime{};
  /// When the controller says that it started.
  std::optional<Seconds> allocated_uptime;
  bool suspended = false;
  /// The step that was the whole job has ended, or the extern step.
  bool finished = false;
  std::optional<std::int64_t> exit_status;
  std::optional<double> progress;
  /// Why the job itself asked for full speed, if it ever did.
  std::string held_because;
  std::set<std::string> notes;
  /// The control group's share of jobs when it came, or zero if there was none.
  double control_share = 0;

  Usage usage;
  std::vector<StepUsage> step_usage;
  /// While no step runs: the usage when the last one ended.
  std::optional<Usage> rested;
  /// The latest true usage that ordinary users have been shown, and the estimate that they were told since.
  Usage shown;
  std::optional<Usage> told;
  /// Its `elapsed` in the record that lies ready for its summary.
  std::optional<Seconds> posted;

  /// What follows does not outlive the daemon. How long it had run at its last report of progress, and its first.
  std::optional<Seconds> progress_at;
  std::optional<std::pair<Seconds, double>> first_progress;
  /// `usage.progress` is the sum of these two.
  ProgressSums earlier_progress;
  Ranks ranks;
  std::vector<StepShare> step_shares;
  SteadyTime next_question;
  /// For the live view.
  Usage at_last_page;
  Usage at_page_before;
  ThreadSample at_full_speed;

  bool started() const { return !cpus.empty(); }
  bool holds_cpus() const { return started() && !suspended; }
  bool running() const;
  const Usage& latest_public() const { return told ? *told : shown; }

  void open_entry(Step& step, Seconds date);
  /// Due whenever a step starts or ends. A CPU belongs to the steps that run on it, or else to the one that is the
  /// whole job. Ranks of different steps need not do the same work, so they are compared afresh.
  void steps_changed();
  /// `now` is the uptime at the end of the span.
  void pass_time(Seconds span, Seconds now);
  /// Makes a true usage public.
  void show(const Usage& now);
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

/// Whether the job was drawn for the control group. Nothing for one that could not be: it or a step has opted out.
std::optional<bool> in_control_group(const Job& job, const DaemonConfig& config);

/// Sets every CPU's constraint from the jobs. Where jobs or steps meet, the stricter wins. Returns whether a job wants
/// the counters for itself.
bool constrain(std::span<const Job> jobs, const Node& node, const DaemonConfig& config, std::span<Constraint> by_cpu);

/// Without the steps. `usage` is the job's own, or what users may see of it.
JobRecord make_record(const Job& job, const Usage& usage, std::string_view state, const Node& node,
                      const DaemonConfig& config);
JobView make_view(const Job& job, const Node& node, const DaemonConfig& config);

}  // namespace ecos
