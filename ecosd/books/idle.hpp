#pragma once

#include "ecos/ecosd/books/by_domain.hpp"
#include "ecos/ecosd/node.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

namespace ecos {

/// The time since the last record of the energy that went to no job.
struct IdleSpan {
  Seconds start_date{};
  Seconds start_uptime{};
  /// The ledger's unallocated energy then.
  DomainEnergy before;

  static IdleSpan from(const DomainEnergy& unallocated, Seconds at_uptime);
  /// Nothing if all went to jobs. It is below zero if a job that the node heard of late took more than that.
  std::optional<JobRecord> record(const DomainEnergy& unallocated, Seconds at_uptime, const Node& node) const;
};

/// Idle energy is recorded after each hour, for prices that change. It is also recorded after a job, a few times an
/// hour, so that a report is whole as soon as someone tries it.
class IdlePace {
 public:
  void note_job_end() { job_ended_ = true; }
  bool due(Seconds span_start, Seconds date);

 private:
  bool job_ended_ = false;
  int early_records_ = 0;
};

}  // namespace ecos
