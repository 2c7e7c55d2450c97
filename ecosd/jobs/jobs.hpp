#pragma once

#include <deque>

#include "ecos/ecosd/jobs/disclosure.hpp"
#include "ecos/ecosd/jobs/ledger.hpp"
#include "ecos/ecosd/jobs/store.hpp"
#include "ecos/ecosd/metrics/tally.hpp"
#include "ecos/protocol/status.hpp"

namespace ecos {

/// A job whose epilog follows its last step within this time ended with that step.
inline constexpr Seconds epilog_delay{5};

/// The jobs on this node, from their first step to their record. Slurm may skip any call, and the plugin may repeat
/// one, so each is taken as it comes.
class Jobs {
 public:
  /// Takes over the jobs that an earlier daemon left.
  Jobs(const DaemonConfig& config, Node& node, const Tally& tally);

  /// The CPUs on which a step begins.
  struct Begun {
    CpuSet cpus;
    /// Whose caps were set for other work, or for a job that wants none.
    CpuSet to_lift;
    bool needs_full_speed = false;
  };

  Result<> start_job(const JobStart& request);
  Result<Begun> start_step(const StepStart& request);
  JobFigures end_step(const StepEnd& request);
  /// `late` is how long the request waited for a daemon.
  void end_job(std::int64_t id, Seconds late);
  void note_late_start(std::int64_t id, Seconds late);
  /// Ends the steps and jobs of which Slurm has said nothing. True if that changed any. Call it about every second.
  bool maintain();
  void account(const TickView& tick);
  void save();

  /// `asker` is a user's id, or nothing for root. A user is refused another's job as if it were not here.
  Result<JobView> view(std::int64_t id, std::optional<std::int64_t> asker) const;
  Result<> set_progress(std::int64_t id, std::optional<std::int64_t> asker, double progress);
  JobFigures figures(std::int64_t id, std::optional<std::int64_t> asker) const;

  /// Each job, and then the work outside them if there was any.
  std::vector<WorkStatus> work() const;

  std::span<const Job> all() const { return jobs_; }
  /// Adds the jobs' series, which makes their energy so far public.
  void write(MetricPage& page);
  void add_faults(Faults& faults) const { store_.add_faults(faults); }

 private:
  void recover();
  void count_progress(const TickView& tick);
  Job* find(std::int64_t id);
  Result<Job*> find_or_add(std::int64_t id);
  /// Brings energy and elapsed time up to now. With `fresh`, it reads the meters for that.
  std::vector<MeterMark> settle(bool fresh);
  Usage disclose(const Job& job);
  JobRecord record(const Job& job, const Usage& usage, std::string_view state) const;
  void rest(Job& job);
  void close(Job& job, std::string_view state);

  const DaemonConfig& config_;
  Node& node_;
  const Tally& tally_;
  std::string boot_id_;
  std::vector<Job> jobs_;
  /// The last few that ended, as their users may see them.
  std::deque<JobRecord> ended_;
  /// The work on CPUs that no job holds: since the last page of metrics, and between the last two.
  Ranks outside_;
  ProgressSums outside_before_;
  Ledger ledger_;
  Disclosure disclosure_;
  JobStore store_;
  SteadyTime next_save_;
  SteadyTime next_post_;
};

}  // namespace ecos
