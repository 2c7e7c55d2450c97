#include "ecos/reports/records/whole_job.hpp"

#include <algorithm>

namespace ecos::reports {
namespace {

/// Release 0.1 began a node's record with its first step, so those of one start need not overlap.
constexpr Seconds longest_gap_in_a_start = std::chrono::days(7);
constexpr Seconds longest_wait_after_requeue = std::chrono::days(90);

struct Start {
  std::int64_t records = 0;
  std::int64_t nodes = 0;
  Seconds end{};
  Seconds suspended{};
};

/// The start that the first of the records belongs to.
Start first_start(std::span<const JobRecord> records) {
  const JobRecord& first = records.front();
  Start start{.end = first.end};
  for (const JobRecord& next : records) {
    const bool completes = start.records < start.nodes && next.nodes == start.nodes && next.name == first.name &&
                           next.node != first.node && next.start - start.end < longest_gap_in_a_start;
    if (next.restart != first.restart || (next.start > start.end && !completes)) break;
    start = {start.records + 1, std::max(start.nodes, next.nodes), std::max(start.end, next.end),
             std::max(start.suspended, next.suspended_s.value_or(Seconds()))};
  }
  return start;
}

}  // namespace

std::string WholeJob::id() const {
  const JobRecord& first = records.front();
  return first.het_job && !by_component ? std::to_string(*first.het_job) : JobId::of(first).to_string();
}

void split_into_jobs(std::span<JobRecord> records, bool by_component, const JobVisitor& visit) {
  const auto owner = [&](const JobRecord& record) {
    return std::tuple(std::string_view(record.cluster), record.uid, by_component ? record.job : 0);
  };
  if (!std::ranges::is_sorted(records, {}, owner)) std::ranges::stable_sort(records, {}, owner);
  while (!records.empty()) {
    std::size_t own = 1;
    while (own < records.size() && owner(records[own]) == owner(records.front())) ++own;
    WholeJob job{.by_component = by_component};
    std::size_t taken = 0;
    for (bool requeued = true; requeued;) {
      const JobRecord& first = records[taken];
      const Start start = first_start(records.first(own).subspan(taken));
      taken += static_cast<std::size_t>(start.records);
      ++job.starts;
      job.nodes = std::max(job.nodes, start.nodes);
      job.missing += std::max<std::int64_t>(start.nodes - start.records, 0);
      job.elapsed += start.end - first.start - start.suspended;
      requeued = taken < own && records[taken].restart > first.restart &&
                 records[taken].start - start.end < longest_wait_after_requeue;
    }
    job.records = records.first(taken);
    // A record tells only the whole job's size.
    if (by_component && records.front().het_job && records.front().state != "running")
      std::tie(job.nodes, job.missing) = std::pair(static_cast<std::int64_t>(taken / job.starts), 0);
    visit(job);
    records = records.subspan(taken);
  }
}

}  // namespace ecos::reports
