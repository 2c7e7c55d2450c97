#include "ecos/ecosd/books/idle.hpp"

#include "ecos/base/time.hpp"
#include "ecos/ecosd/books/usage.hpp"
#include "ecos/process/process.hpp"

namespace ecos {
namespace {

constexpr int most_early_records = 6;
/// What rounding leaves on a full node.
constexpr Energy negligible_idle_energy = joules(1e-3);

}  // namespace

IdleSpan IdleSpan::from(const DomainEnergy& unallocated, Seconds at_uptime) {
  return {date_now() - (uptime() - at_uptime), at_uptime, unallocated};
}

std::optional<JobRecord> IdleSpan::record(const DomainEnergy& unallocated, Seconds at_uptime, const Node& node) const {
  // The scope is chosen from all since the boot, as for one long job.
  const Usage so_far{.energy = unallocated};
  JobRecord record{.node = host_name(),
                   .node_type = node.type,
                   .start = start_date,
                   .end = start_date + std::max(at_uptime - start_uptime, Seconds()),
                   .scope = so_far.scope()};
  for (const EnergyDomain domain : energy_domains) {
    if (!unallocated[domain]) continue;
    const Energy energy = *unallocated[domain] - before[domain].value_or(Energy());
    record.domain_j.emplace(energy_domain_names.of(domain), energy);
    if (so_far.counts(domain)) credit(record.energy_j, energy);
  }
  if (std::abs(record.energy_j.value_or(Energy()).si()) < negligible_idle_energy.si()) return std::nullopt;
  return record;
}

bool IdlePace::due(Seconds span_start, Seconds date) {
  const bool new_hour =
      std::chrono::floor<std::chrono::hours>(span_start) != std::chrono::floor<std::chrono::hours>(date);
  if (new_hour) early_records_ = 0;
  return (std::exchange(job_ended_, false) && early_records_++ < most_early_records) || new_hour;
}

}  // namespace ecos
