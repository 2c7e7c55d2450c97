#pragma once

#include <deque>

#include "ecos/ecosd/books/disclosure.hpp"
#include "ecos/ecosd/books/ledger.hpp"
#include "ecos/ecosd/metrics/tally.hpp"
#include "ecos/ecosd/records/saved_jobs.hpp"
#include "ecos/ecosd/records/store.hpp"
#include "ecos/protocol/status.hpp"

namespace ecos {

/// A job whose end follows its last step within this time ended with that step.
inline constexpr Seconds epilog_delay{1};

/// Slurm tells a job's start in whole seconds. A node that began to count within this time of it keeps its own.
inline constexpr Seconds start_tolerance{1.5};

/// When the plugin made a request.
struct Sent {
  /// Nothing from a plugin that does not say.
  std::optional<Seconds> uptime;
  /// No daemon took it then, and it has waited in `run_dir`.
  bool late = false;

  /// Nothing means now.
  std::optional<Seconds> when() const { return late ? uptime : std::nullopt; }
};

/// The jobs on this node, from their start to their record. Slurm may skip any call, and the plugin may repeat one, so
/// each is taken as it comes.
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

  Result<> start_job(const JobStart& request, Sent sent);
  Result<Begun> start_step(const StepStart& request, Sent sent);
  JobFigures end_step(const StepEnd& request, Sent sent);
  void end_job(std::int64_t id, Sent sent);
  /// Late requests must come through here, in the order of their times.
  void catch_up(const std::function<void()>& take_late_requests);
  /// Ends the steps and jobs of which Slurm has said nothing, and notices suspensions. True if that changed any. Call
  /// it a few times a second.
  bool maintain();
  void account(const TickView& tick);
  /// Saves the books, and logs what of them is not safe.
  void stop();

  // allocations.cpp
  enum class Moment : std::uint8_t { start, end, epilog };
  Questions questions(std::int64_t id, Moment moment);
  Result<> take_allocation(const Allocation& allocation, Sent sent);

  // queries.cpp. `asker` is a user's id, or nothing for root. A user is refused another's job as if it were not here.
  Result<JobView> view(const JobId& id, std::optional<std::int64_t> asker) const;
  Result<> set_progress(const JobId& id, std::optional<std::int64_t> asker, double progress);
  JobFigures figures(std::int64_t id, std::optional<std::int64_t> asker) const;
  /// Each job, and then the work outside them if there was any.
  std::vector<WorkStatus> work(std::optional<std::int64_t> asker) const;

  /// job_metrics.cpp. Adds the jobs' series, which makes their energy so far public, and so does the idle record.
  void write(MetricPage& page);

  std::span<const Job> all() const { return jobs_; }
  std::size_t waiting_records() const { return store_.waiting(); }
  void add_faults(Faults& faults) const { store_.add_faults(faults); }

 private:
  void recover();
  void save(Survive survive = Survive::power_loss);
  bool watch_suspensions();
  void count_progress(const TickView& tick);
  Job* find(std::int64_t id);
  EndedJob* find_ended(std::int64_t id);
  /// Fails if a job of that id has ended here since `since`, so that the request is about that one.
  Result<Job*> find_or_add(std::int64_t id, std::optional<Seconds> since);
  /// Brings energy and time up to now, or to the time of a late request. At a `border` it reads the meters for that.
  std::vector<MeterMark> settle(bool border, Sent sent = {});
  /// Due once the job has its CPUs.
  void begin(Job& job, Sent sent);
  void follow_slurm(Job& job, Seconds tolerance);
  void backdate(Job& job, Seconds start);
  void correct_suspension(Job& job, Seconds suspended);
  void disclose(Job& job);
  /// Without the steps, which would slow down the end of each.
  JobRecord summary_so_far(const Job& job) const;
  JobRecord public_record(const Job& job, std::string_view state) const;
  void rest(Job& job);
  void close(Job& job, std::string_view state, Sent sent = {});
  void record_idle();
  void write_unallocated(MetricPage& page);
  void write_ended(MetricPage& page);

  const DaemonConfig& config_;
  Node& node_;
  const Tally& tally_;
  std::string boot_id_;
  std::vector<Job> jobs_;
  std::vector<EndedJob> ended_;
  /// Of the last few that ended, as their users may see them.
  std::deque<JobRecord> last_records_;
  std::optional<SlurmNode> slurm_node_;
  SteadyTime ask_about_node_;
  /// The work on CPUs that no job holds: since the last page of metrics, and between the last two.
  Ranks outside_;
  ProgressSums outside_before_;
  Ledger ledger_{node_};
  IdleSpan idle_ = IdleSpan::from({}, ledger_.settled_at());
  IdlePace idle_pace_;
  /// A counter must not fall.
  Amounts published_unallocated_;
  Disclosure disclosure_;
  JobStore store_;
  SteadyTime next_save_;
  bool catching_up_ = false;
  std::size_t next_watched_ = 0;
};

}  // namespace ecos
