#pragma once

#include "ecos/reports/commands.hpp"
#include "ecos/reports/records/index.hpp"
#include "ecos/reports/records/whole_job.hpp"

namespace ecos::reports {

/// The zone that the flags or the config name.
TimeZone zone_of(const Common& common, const Selection& selection);

/// The records that a selection means and the caller may see, each once, from its most exact copy.
class Records {
 public:
  /// Tells of the lines that it skips on standard error. With `whole_jobs`, a job that ends in the period comes with
  /// its earlier starts.
  static Result<Records> open(const Common& common, const Selection& selection, bool whole_jobs = false);

  /// In the order of their ids.
  Result<> for_each_job(bool by_component, const JobVisitor& visit, IdRange ids = {}) const;
  /// There are none unless the selection has all jobs of its period.
  Result<> for_each_idle(const RecordVisitor& visit) const;

  const TimeZone& zone() const { return zone_; }
  std::optional<Seconds> since() const { return since_; }
  std::optional<Seconds> until() const { return until_; }
  bool has_sources() const { return !sources_.empty(); }
  /// The end of a sentence that begins "no job record".
  std::string describe_absence() const;

 private:
  Result<> choose_period();
  Result<> open_index(bool only_own);
  bool wanted(const JobRecord& record) const;
  bool in_period(Seconds date) const { return date >= since_.value_or(date) && (!until_ || date < *until_); }
  RecordIndex::Query query() const;
  Result<> discard_if_failed(Result<> result) const;

  Selection selection_;
  TimeZone zone_;
  std::optional<Seconds> since_;
  std::optional<Seconds> until_;
  bool whole_jobs_ = false;
  /// With `jobs.private`, the only user whose records may be shown.
  std::optional<std::int64_t> only_uid_;
  std::vector<Source> sources_;
  std::string index_path_;
  std::optional<RecordIndex> index_;
};

}  // namespace ecos::reports
