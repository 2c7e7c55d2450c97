#include "ecos/reports/sums/rows.hpp"

#include <map>
#include <set>

namespace ecos::reports {
namespace {

/// The record as if the step had been all of the job on that node.
JobRecord narrowed(const JobRecord& record, const StepRecord& step) {
  JobRecord part = record;
  part.start = step.start;
  part.end = step.start + step.elapsed_s;
  part.energy_j = step.energy_j;
  part.estimated_saving_j = step.estimated_saving_j;
  part.estimated_slowdown = step.estimated_slowdown;
  part.steps = {step};
  part.domain_j = part.survey_saving_j = {};
  part.package_j = part.dram_j = std::nullopt;
  part.suspended_s = std::nullopt;
  part.extrapolated_s = std::min(record.extrapolated_s, std::optional(step.elapsed_s));
  return part;
}

/// A job's start where each has a row, and the labels.
using Place = std::pair<Seconds, std::vector<std::string>>;

/// Fills one page after the other.
class Pager {
 public:
  Pager(const Records& records, const Layout& layout, std::size_t page_rows)
      : records_(records), layout_(layout), page_rows_(page_rows) {}

  Result<Totals> run(const PageVisitor& visit) {
    ECOS_TRY(add_idle());
    ECOS_TRY(read({}));
    finish_totals();
    while (true) {
      std::vector<const Row*> rows;
      for (const auto& [place, entry] : page_) rows.push_back(&entry.row);
      visit(rows, totals_);
      if (!std::exchange(rows_left_, false)) return std::move(totals_);
      done_until_ = page_.rbegin()->first;
      page_.clear();
      ECOS_TRY(read_next_page());
    }
  }

 private:
  struct Entry {
    Row row;
    std::size_t last_job = 0;
  };

  Result<> read(IdRange ids) {
    return records_.for_each_job(false, [&](const WholeJob& job) { take(job); }, ids);
  }

  Result<> read_next_page() {
    for (const auto& [stretch, places] : stretches_) {
      if (places.second <= *done_until_) continue;
      const bool later = page_.size() == page_rows_ && places.first > page_.rbegin()->first;
      rows_left_ = rows_left_ || later;
      if (!later) ECOS_TRY(read({stretch * ids_in_a_stretch, (stretch + 1) * ids_in_a_stretch}));
    }
    return {};
  }

  const std::string& day_of(const JobRecord& record) {
    const Seconds date = record.date();
    std::string& day = days_[std::floor(records_.zone().to_local(date) / std::chrono::days(1))];
    if (day.empty()) day = records_.zone().format(date, 10);
    return day;
  }

  std::string_view label_of(Key key, const JobRecord& record) {
    if (key == Key::day || key == Key::month)
      return std::string_view(day_of(record)).substr(0, key == Key::day ? 10 : 7);
    if (record.idle()) return idle_label;
    switch (key) {
      case Key::user:
        return record.user;
      case Key::account:
        return record.account;
      case Key::partition:
        return record.partition;
      case Key::cluster:
        return record.cluster;
      case Key::tag:
        return record.tag;
      default:
        return job_id_;
    }
  }

  void label(const JobRecord& record) {
    place_.second.resize(layout_.by.size());
    for (std::size_t i = 0; i < layout_.by.size(); ++i) place_.second[i] = label_of(layout_.by[i], record);
  }

  /// Its components, or its starts, may have had different partitions or accounts.
  void label_all_parts(const WholeJob& job) {
    for (std::size_t i = 0; i < layout_.by.size(); ++i) {
      if (layout_.by[i] == Key::day || layout_.by[i] == Key::month) continue;
      std::set<std::string> all;
      for (const JobRecord& record : job.records) all.emplace(label_of(layout_.by[i], record));
      place_.second[i] = join(std::vector(all.begin(), all.end()), ",");
    }
  }

  void note_type(const JobRecord& record) {
    if (record.node_type == last_type_) return;
    last_type_ = record.node_type;
    totals_.simulated = totals_.simulated || record.simulated();
  }

  Result<> add_idle() {
    std::map<std::vector<std::string>, Row> rows;
    ECOS_TRY(records_.for_each_idle([&](const JobRecord& record) {
      note_type(record);
      label(record);
      rows[place_.second].add(record, layout_);
    }));
    for (auto& [labels, row] : rows) {
      row.labels = labels;
      row.idle = true;
      totals_.idle.add(row);
      totals_.idle_rows.push_back(std::move(row));
    }
    return {};
  }

  /// Null if `place_` is on another page.
  Entry* entry_for(std::int64_t id) {
    if (done_until_ && place_ <= *done_until_) return nullptr;
    if (!done_until_) {
      auto& [first, last] = stretches_.try_emplace(id / ids_in_a_stretch, place_, place_).first->second;
      if (place_ < first) first = place_;
      if (place_ > last) last = place_;
    }
    if (const auto found = page_.find(place_); found != page_.end()) return &found->second;
    if (page_.size() == page_rows_ && place_ < page_.rbegin()->first) {
      const auto last = page_.extract(std::prev(page_.end()));
      rows_left_ = true;
      if (!done_until_) totals_.jobs.add(last.mapped().row);
    }
    if (page_.size() < page_rows_) return &page_.try_emplace(place_, Entry{{.labels = place_.second}}).first->second;
    rows_left_ = true;
    return nullptr;
  }

  void add(const JobRecord& record, Entry* entry) {
    if (entry != nullptr && std::exchange(entry->last_job, jobs_seen_) != jobs_seen_) ++entry->row.jobs;
    if (entry != nullptr) entry->row.add(record, layout_);
    if (done_until_) return;
    note_type(record);
    if (entry == nullptr) totals_.jobs.add(record, layout_);
  }

  void take(const WholeJob& job) {
    if (!layout_.job || !layout_.job->step) {
      add(job);
      return;
    }
    std::vector<JobRecord> parts;
    for (const JobRecord& record : job.records) {
      const auto step = std::ranges::find(record.steps, *layout_.job->step, &StepRecord::step);
      if (step != record.steps.end()) parts.push_back(narrowed(record, *step));
    }
    std::ranges::stable_sort(parts, {}, &JobRecord::start);
    split_into_jobs(parts, job.by_component, [&](const WholeJob& part) { add(part); });
  }

  void add(const WholeJob& job) {
    ++jobs_seen_;
    const JobRecord& first = job.records.front();
    if (!layout_.by_job()) {
      for (const JobRecord& record : job.records) {
        label(record);
        add(record, entry_for(first.whole_job()));
      }
      return;
    }
    const JobId asked = layout_.job.value_or(JobId());
    job_id_ = job.id() + (asked.step ? '.' + *asked.step : "");
    label(job.records.back());
    if (first.het_job || job.starts > 1) label_all_parts(job);
    // Two clusters can start the same id at the same time.
    place_.first = first.start;
    place_.second.push_back(first.cluster + std::to_string(first.uid));
    Entry* entry = entry_for(first.whole_job());
    for (const JobRecord& record : job.records) add(record, entry);
    if (entry != nullptr) describe(job, asked.step.has_value(), entry->row);
  }

  void describe(const WholeJob& job, bool one_step, Row& row) const {
    const JobRecord& first = job.records.front();
    row.labels.resize(layout_.by.size());
    row.id = job_id_;
    row.user = first.user;
    row.name = first.name;
    row.tag = first.tag;
    row.starts = job.starts;
    row.elapsed = job.elapsed;
    // A record tells only the whole job's size.
    row.nodes = one_step ? static_cast<std::int64_t>(job.records.size() / job.starts) : job.nodes;
    row.missing = one_step ? 0 : job.missing;
    if (layout_.job && page_.size() <= most_detailed_jobs) row.records.assign(job.records.begin(), job.records.end());
  }

  void finish_totals() {
    for (const auto& [place, entry] : page_) totals_.jobs.add(entry.row);
    totals_.jobs.jobs = jobs_seen_;
    totals_.all.add(totals_.jobs);
    totals_.all.add(totals_.idle);
  }

  /// An array's id can name a million tasks.
  static constexpr std::size_t most_detailed_jobs = 1000;
  static constexpr std::int64_t ids_in_a_stretch = 8192;

  const Records& records_;
  const Layout& layout_;
  std::size_t page_rows_;
  Totals totals_;
  std::map<Place, Entry> page_;
  /// The last row of the pages so far.
  std::optional<Place> done_until_;
  bool rows_left_ = false;
  /// The first and the last row that each stretch of ids adds to. Ids rise with time, so a page of jobs needs few.
  std::map<std::int64_t, std::pair<Place, Place>> stretches_;
  std::size_t jobs_seen_ = 0;
  Place place_;
  std::string job_id_;
  std::string last_type_;
  std::map<double, std::string> days_;
};

}  // namespace

void Charge::add(const JobRecord& record, const Rate& rate, double pue) {
  if (!record.energy_j) return;
  const Rate::Mean mean = rate.over(record.start, record.end);
  const Energy size = joules(std::abs(record.energy_j->si()));
  amount += in_kilowatt_hours(*record.energy_j) * pue * mean.value;
  saved += in_kilowatt_hours(record.estimated_saving_j.value_or(Energy())) * pue * mean.value;
  covered += size * mean.covered;
  if (mean.covered < 1) add({.uncovered = size * (1 - mean.covered), .gaps_from = record.start, .gaps_to = record.end});
}

void Charge::add(const Charge& other) {
  amount += other.amount;
  saved += other.saved;
  covered += other.covered;
  uncovered += other.uncovered;
  gaps_from = std::min(gaps_from, other.gaps_from);
  gaps_to = std::max(gaps_to, other.gaps_to);
}

Known<double> Charge::known(const RecordSum& sum) const {
  if (!sum.energy || (covered == Energy() && uncovered > Energy())) return {};
  return {amount, uncovered > Energy() ? covered / (covered + uncovered) : 1};
}

void Row::add(const JobRecord& record, const Layout& layout) {
  sum.add(record);
  if (layout.price) cost.add(record, *layout.price, layout.pue.value_or(1));
  if (layout.carbon) co2.add(record, *layout.carbon, layout.pue.value_or(1));
}

void Row::add(const Row& other) {
  jobs += other.jobs;
  sum.add(other.sum);
  cost.add(other.cost);
  co2.add(other.co2);
}

Result<Totals> for_each_page(const Records& records, const Layout& layout, const PageVisitor& visit,
                             std::size_t page_rows) {
  return Pager(records, layout, page_rows).run(visit);
}

}  // namespace ecos::reports
