#pragma once

#include <limits>

#include "ecos/base/survey_budgets.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

namespace ecos {

/// A total is called partial where more than this share of its time is not measured.
inline constexpr double most_unmeasured_share = 0.05;

/// A sum over the records that have a figure, and their share of all.
template <class T>
struct Known {
  std::optional<T> value;
  double coverage = 0;
};

/// Job records added up. What none of them knows stays unknown.
struct RecordSum {
  std::size_t records = 0;
  /// Records without any energy.
  std::size_t unmetered = 0;
  Seconds start{std::numeric_limits<double>::max()};
  Seconds end{};
  /// The longest of one record.
  Seconds suspended{};
  Seconds core_time{};
  /// Summed over the records.
  Seconds node_time{};
  Seconds extrapolated{};
  std::optional<Energy> energy;
  NamedEnergy domains;
  /// "mixed" if the records differ.
  std::string scope;
  bool apportioned = false;
  bool gpus_shared = false;
  bool gaps = false;
  bool coarse = false;
  bool touched = false;
  /// The longest that a power limit held down the clocks of one record.
  Seconds power_limited{};
  /// The same for having no counters, and for a clock that something else held down.
  std::optional<Seconds> uncounted;
  std::optional<Seconds> held_down;
  /// The energy of the records that have a survey's estimate, and what control would have saved of it.
  Energy surveyed;
  PerBudget<Energy> would_save{};

  void add(const JobRecord& record) { add(of(record)); }
  void add(const RecordSum& other);

  /// Of the records of one start of a job.
  Seconds elapsed() const { return end - start - suspended; }
  bool partial() const { return extrapolated > node_time * most_unmeasured_share; }
  std::optional<Power> mean_power() const;
  std::optional<Frequency> mean_clock() const;
  /// Of the time that threads ran.
  std::optional<double> capped_share() const;
  std::optional<double> uncore_capped_share() const;
  std::optional<double> memory_bound_share() const;
  /// While there was one.
  std::optional<Frequency> mean_uncore_cap() const;
  /// Nothing if a record was capped and has no estimate.
  std::optional<Energy> estimated_saving() const;
  std::optional<double> estimated_saving_share() const;
  std::optional<double> estimated_slowdown() const;
  /// These leave out the records without an estimate. They cover a share of the energy, and of the running time.
  Known<Energy> known_saving() const;
  Known<double> known_slowdown() const;
  /// The share of the nodes' time that has an energy.
  double energy_coverage() const;
  std::optional<double> would_save_share(std::size_t budget) const;
  /// "4.1%, 9.0% and 11.5% of the energy at budgets of 1%, 3% and 5%".
  std::string describe_survey() const;
  /// The ranks of a job are compared across its nodes. Where the records are not of one start of one component on one
  /// type of node, their counts need not be alike, and ranks are compared only within each record.
  ProgressFigures progress() const { return (comparable_ ? across_nodes_ : within_nodes_).figures(); }
  /// The scope and its reservations, for people: "package+dram, apportioned".
  std::string describe_scope() const;
  /// "dram 12 J, gpu 840 J, package 104 J".
  std::string describe_domains() const;

 private:
  static RecordSum of(const JobRecord& record);

  Seconds active_{};
  Seconds capped_{};
  Seconds uncore_capped_{};
  double uncore_cycles_ = 0;
  Seconds memory_bound_{};
  double cycles_ = 0;
  Energy saving_;
  Seconds slowed_{};
  /// Of the records that lack a saving, a slowdown and an energy.
  Energy without_saving_;
  Seconds without_slowdown_{};
  Seconds without_energy_{};
  ProgressSums across_nodes_;
  ProgressSums within_nodes_;
  /// A hash of what the records must share for their ranks to be compared.
  std::size_t run_ = 0;
  bool comparable_ = true;
  bool saving_known_ = true;
  bool slowdown_known_ = true;
};

}  // namespace ecos
