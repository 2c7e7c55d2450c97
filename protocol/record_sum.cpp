#include "ecos/protocol/record_sum.hpp"

#include <algorithm>

namespace ecos {

void RecordSum::add(const JobRecord& record) {
  ++records;
  start = std::min(start, record.start);
  end = std::max(end, record.end);
  core_time += (record.end - record.start) * static_cast<double>(record.cores);
  touched = touched || record.touched;
  if (record.energy_j) {
    scope = !energy || scope == record.scope ? record.scope : "mixed";
    energy = energy.value_or(Energy()) + *record.energy_j;
    apportioned = apportioned || record.apportioned;
    gaps = gaps || record.gaps;
    coarse = coarse || record.coarse;
  } else {
    ++unmetered;
  }
  const Seconds active = record.active_s.value_or(Seconds());
  active_ += active;
  capped_ += record.capped_s.value_or(Seconds());
  const Seconds uncore_capped = record.uncore_capped_s.value_or(Seconds());
  uncore_capped_ += uncore_capped;
  uncore_cycles_ += record.uncore_cap_hz.value_or(Frequency()).si() * uncore_capped.count();
  power_limited = std::max(power_limited, record.power_limited_s.value_or(Seconds()));
  uncounted = std::max(uncounted, record.uncounted_s);
  held_down = std::max(held_down, record.held_down_s);
  memory_bound_ += record.memory_bound_s.value_or(Seconds());
  cycles_ += record.clock_hz.value_or(Frequency()).si() * active.count();
  saving_ += record.estimated_saving_j.value_or(Energy());
  slowed_ += active * record.estimated_slowdown.value_or(0);
  saving_known_ = saving_known_ && (record.estimated_saving_j || !record.touched);
  slowdown_known_ = slowdown_known_ && (record.estimated_slowdown || !record.touched);

  const std::size_t run = std::hash<std::string>()(record.node_type) ^ (static_cast<std::size_t>(record.job) << 16U) ^
                          static_cast<std::size_t>(record.restart);
  comparable_ = records == 1 || (comparable_ && run == run_);
  run_ = run;
  const ProgressSums progress = record.progress();
  across_nodes_.add_beside(progress);
  within_nodes_.add_later(progress);
}

std::optional<Power> RecordSum::mean_power() const {
  return energy && elapsed().count() > 0 ? std::optional(*energy / elapsed()) : std::nullopt;
}

std::optional<Frequency> RecordSum::mean_clock() const {
  return cycles_ > 0 ? std::optional(hertz(cycles_ / active_.count())) : std::nullopt;
}

std::optional<double> RecordSum::capped_share() const {
  if (active_.count() > 0) return capped_ / active_;
  return touched ? std::nullopt : std::optional(0.0);
}

std::optional<double> RecordSum::uncore_capped_share() const {
  return active_.count() > 0 ? uncore_capped_ / active_ : capped_share();
}

std::optional<Frequency> RecordSum::mean_uncore_cap() const {
  return uncore_cycles_ > 0 ? std::optional(hertz(uncore_cycles_ / uncore_capped_.count())) : std::nullopt;
}

std::optional<double> RecordSum::memory_bound_share() const {
  return active_.count() > 0 ? std::optional(memory_bound_ / active_) : std::nullopt;
}

std::optional<Energy> RecordSum::estimated_saving() const {
  return saving_known_ ? std::optional(saving_) : std::nullopt;
}

std::optional<double> RecordSum::estimated_saving_share() const {
  if (!saving_known_ || !energy || *energy + saving_ <= Energy()) return std::nullopt;
  return saving_ / (*energy + saving_);
}

std::optional<double> RecordSum::estimated_slowdown() const {
  if (!slowdown_known_) return std::nullopt;
  return active_.count() > 0 ? slowed_ / active_ : 0;
}

std::string RecordSum::describe_scope() const {
  if (!energy) return "no meter";
  std::string text = scope;
  if (apportioned) text += ", apportioned";
  if (coarse) text += ", partly extrapolated";
  if (gaps || unmetered > 0) text += ", with gaps";
  return text;
}

}  // namespace ecos
