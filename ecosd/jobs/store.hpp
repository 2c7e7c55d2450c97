#pragma once

#include <deque>
#include <memory>

#include "ecos/base/fault.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/files/worker.hpp"
#include "ecos/protocol/job_record.hpp"

namespace ecos {

/// Writes what the daemon keeps about jobs. No method waits for a file system: `state_dir` and the shared folder have
/// a thread each. A record waits in `state_dir`/outbox until the shared folder has taken it.
class JobStore {
 public:
  explicit JobStore(const DaemonConfig& config);

  /// `exact` stays on the node, for root; `shown` goes to the shared folder.
  void add(JobRecord exact, JobRecord shown);
  /// Replaces `state_dir`/jobs, once the records that were added before are safe.
  void save(std::string text);
  /// A record for the job's summary. One of a job that has ended is withdrawn by itself after a while.
  void post(const JobRecord& record);
  void withdraw(const JobRecord& record);
  /// Tries again what has failed. Call it about every second.
  void maintain();
  void add_faults(Faults& faults) const;

 private:
  struct Backlog;

  void flush_local();
  void flush_shared();

  const DaemonConfig& config_;
  std::shared_ptr<Backlog> backlog_;
  std::deque<std::pair<SteadyTime, JobRecord>> to_withdraw_;
  SteadyTime next_retry_;
  bool swept_ = false;
  /// Shared with the local worker, which tells it of new records. Ends after it.
  std::shared_ptr<Worker> shared_;
  Worker local_;
};

}  // namespace ecos
