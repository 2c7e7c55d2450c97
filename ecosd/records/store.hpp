#pragma once

#include "ecos/base/fault.hpp"
#include "ecos/base/time.hpp"
#include "ecos/ecosd/records/outbox.hpp"
#include "ecos/files/worker.hpp"

namespace ecos {

/// Writes what the daemon keeps about jobs. No method waits for any file system but that of `run_dir`.
class JobStore {
 public:
  explicit JobStore(const DaemonConfig& config);

  /// `exact` is for root, and `shown` for users. They are written once the next `save` has dropped their job.
  void add(const JobRecord& exact, const JobRecord& shown);
  /// With `in_doubt`, an earlier daemon may have written it.
  void add_idle(const JobRecord& record, bool in_doubt) { outbox_->add(places(), record, record, in_doubt); }
  /// Whether the record is on its way.
  bool holds(const JobRecord& record) const { return outbox_->holds(record); }
  /// Replaces `run_dir`/jobs. To survive a power loss, it also replaces `state_dir`/jobs, once the records are safe.
  void save(std::string text, Survive survive);
  /// A record for the job's summary. One of a job that has ended is withdrawn by itself after a while.
  void post(const JobRecord& record);
  void withdraw(const JobRecord& record);
  /// Tries again what has failed. Call it about every second.
  void maintain();
  /// Gives the threads a moment, and logs what is then not safe.
  void stop();
  std::size_t waiting() const { return outbox_->waiting(); }
  void add_faults(Faults& faults) const;

  /// Old records are not deleted while the clock is far ahead of this one, until it has been so for a day.
  Seconds trusted_date() const { return trusted_boot_date_ + uptime(); }
  void trust_date(Seconds date, Seconds at_uptime) { trusted_boot_date_ = date - at_uptime; }

 private:
  struct Shared;

  RecordPlaces places();
  void flush();

  const DaemonConfig& config_;
  Seconds trusted_boot_date_ = date_now() - uptime();
  std::optional<SteadyTime> doubted_since_;
  std::shared_ptr<Outbox> outbox_;
  std::shared_ptr<Shared> with_workers_;
  std::deque<std::pair<SteadyTime, JobRecord>> to_withdraw_;
  /// The users for whom the node has looked for what it forgot to withdraw.
  std::set<std::int64_t> swept_;
  /// The shared folder and `jobs.private` at the last attempt.
  std::optional<std::pair<std::optional<std::string>, bool>> tried_;
  SteadyTime next_retry_;
  Worker shared_{1000};
  Worker local_{2};
};

}  // namespace ecos
