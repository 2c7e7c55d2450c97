#include "ecos/protocol/jobs/record_sum.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"

namespace ecos {

RecordSum RecordSum::of(const JobRecord& record) {
  RecordSum sum;
  sum.records = 1;
  sum.unmetered = record.energy_j ? 0 : 1;
  sum.start = record.start;
  sum.end = record.end;
  sum.suspended = record.suspended_s.value_or(Seconds());
  sum.node_time = record.elapsed();
  sum.core_time = sum.node_time * static_cast<double>(record.cores);
  sum.touched = record.touched;
  sum.domains = record.energy_by_domain();
  if (record.energy_j) {
    sum.energy = record.energy_j;
    sum.scope = record.scope;
    sum.apportioned = record.apportioned;
    sum.gpus_shared = record.gpus_shared.value_or(false);
    sum.gaps = record.gaps;
    sum.coarse = record.coarse;
    sum.extrapolated = record.extrapolated_s.value_or(record.coarse ? sum.node_time : Seconds());
  }
  sum.power_limited = record.power_limited_s.value_or(Seconds());
  sum.uncounted = record.uncounted_s;
  sum.held_down = record.held_down_s;
  sum.active_ = record.active_s.value_or(Seconds());
  sum.capped_ = record.capped_s.value_or(Seconds());
  sum.uncore_capped_ = record.uncore_capped_s.value_or(Seconds());
  sum.uncore_cycles_ = record.uncore_cap_hz.value_or(Frequency()).si() * sum.uncore_capped_.count();
  sum.memory_bound_ = record.memory_bound_s.value_or(Seconds());
  sum.cycles_ = record.clock_hz.value_or(Frequency()).si() * sum.active_.count();
  sum.saving_ = record.estimated_saving_j.value_or(Energy());
  sum.slowed_ = sum.active_ * record.estimated_slowdown.value_or(0);
  sum.saving_known_ = record.estimated_saving_j || !record.touched;
  sum.slowdown_known_ = record.estimated_slowdown || !record.touched;
  if (!sum.saving_known_) sum.without_saving_ = record.energy_j.value_or(Energy());
  if (!sum.slowdown_known_) sum.without_slowdown_ = sum.active_;
  if (!record.energy_j) sum.without_energy_ = sum.node_time;
  if (record.energy_j && !record.survey_saving_j.empty()) {
    sum.surveyed = *record.energy_j;
    for (std::size_t i = 0; i < survey_budgets.size(); ++i) {
      const auto found = record.survey_saving_j.find(survey_budget_names[i]);
      if (found != record.survey_saving_j.end()) sum.would_save[i] = found->second;
    }
  }
  sum.run_ = std::hash<std::string>()(record.node_type) ^ (static_cast<std::size_t>(record.job) << 16U) ^
             static_cast<std::size_t>(record.restart);
  sum.across_nodes_ = sum.within_nodes_ = record.progress();
  return sum;
}

void RecordSum::add(const RecordSum& other) {
  if (other.records == 0) return;
  comparable_ = other.comparable_ && (records == 0 || (comparable_ && other.run_ == run_));
  run_ = other.run_;
  records += other.records;
  unmetered += other.unmetered;
  start = std::min(start, other.start);
  end = std::max(end, other.end);
  suspended = std::max(suspended, other.suspended);
  core_time += other.core_time;
  node_time += other.node_time;
  extrapolated += other.extrapolated;
  if (other.energy) {
    scope = !energy || scope == other.scope ? other.scope : "mixed";
    energy = energy.value_or(Energy()) + *other.energy;
  }
  for (const auto& [name, part] : other.domains) domains[name] += part;
  for (const auto flag :
       {&RecordSum::apportioned, &RecordSum::gpus_shared, &RecordSum::gaps, &RecordSum::coarse, &RecordSum::touched}) {
    this->*flag = this->*flag || other.*flag;
  }
  power_limited = std::max(power_limited, other.power_limited);
  uncounted = std::max(uncounted, other.uncounted);
  held_down = std::max(held_down, other.held_down);
  active_ += other.active_;
  capped_ += other.capped_;
  uncore_capped_ += other.uncore_capped_;
  uncore_cycles_ += other.uncore_cycles_;
  memory_bound_ += other.memory_bound_;
  cycles_ += other.cycles_;
  saving_ += other.saving_;
  slowed_ += other.slowed_;
  without_saving_ += other.without_saving_;
  without_slowdown_ += other.without_slowdown_;
  without_energy_ += other.without_energy_;
  surveyed += other.surveyed;
  for (std::size_t i = 0; i < would_save.size(); ++i) would_save[i] += other.would_save[i];
  saving_known_ = saving_known_ && other.saving_known_;
  slowdown_known_ = slowdown_known_ && other.slowdown_known_;
  across_nodes_.add_beside(other.across_nodes_);
  within_nodes_.add_later(other.within_nodes_);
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

Known<Energy> RecordSum::known_saving() const {
  if (saving_known_) return {saving_, 1};
  if (energy <= without_saving_) return {};
  return {saving_, 1 - without_saving_ / *energy};
}

Known<double> RecordSum::known_slowdown() const {
  if (slowdown_known_) return {estimated_slowdown(), 1};
  if (active_ <= without_slowdown_) return {};
  return {slowed_ / (active_ - without_slowdown_), 1 - without_slowdown_ / active_};
}

double RecordSum::energy_coverage() const {
  if (!energy) return 0;
  return node_time.count() > 0 ? 1 - without_energy_ / node_time : 1;
}

std::optional<double> RecordSum::would_save_share(std::size_t budget) const {
  return surveyed > Energy() ? std::optional(would_save.at(budget) / surveyed) : std::nullopt;
}

std::string RecordSum::describe_survey() const {
  return fmt::format("{}, {} and {} of the energy at budgets of {}, {} and {}", show_percent(would_save_share(0)),
                     show_percent(would_save_share(1)), show_percent(would_save_share(2)), survey_budget_names[0],
                     survey_budget_names[1], survey_budget_names[2]);
}

std::string RecordSum::describe_scope() const {
  if (!energy) return "no meter";
  std::string text = scope;
  if (apportioned) text += ", apportioned";
  if (gpus_shared) text += ", shared GPU";
  if (coarse) text += ", partly extrapolated";
  if (gaps || unmetered > 0) text += ", with gaps";
  return text;
}

std::string RecordSum::describe_domains() const {
  std::vector<std::string> parts;
  for (const auto& [name, part] : domains) parts.push_back(fmt::format("{} {}", printable(name), show(part)));
  return join(parts, ", ");
}

}  // namespace ecos
