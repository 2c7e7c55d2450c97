#pragma once

#include <algorithm>

#include "ecos/protocol/jobs/record_sum.hpp"
#include "ecos/reports/records/sources.hpp"
#include "ecos/reports/sums/rate.hpp"

namespace ecos::reports {

/// What a report adds up, and at which rates.
struct Layout {
  std::vector<Key> by;
  std::optional<JobId> job;
  std::optional<double> pue;
  std::optional<Rate> price;
  std::optional<Rate> carbon;

  bool by_job() const { return std::ranges::count(by, Key::job) > 0; }
};

/// Money, or kilograms of CO2.
struct Charge {
  /// Of the energy that has a rate, and of its estimated saving.
  double amount = 0;
  double saved = 0;
  /// The energy that has one and that has none, in any direction, and between which times the latter lies.
  Energy covered;
  Energy uncovered;
  Seconds gaps_from{1e18};
  Seconds gaps_to{};

  void add(const JobRecord& record, const Rate& rate, double pue);
  void add(const Charge& other);
  Known<double> known(const RecordSum& sum) const;
};

struct Row {
  /// One for each key.
  std::vector<std::string> labels;
  bool idle = false;
  std::size_t jobs = 0;
  RecordSum sum;
  Charge cost;
  Charge co2;
  /// Of one job. Only where its id was given does it have its records.
  std::string id;
  std::string user;
  std::string name;
  std::string tag;
  std::size_t starts = 0;
  std::int64_t nodes = 0;
  Seconds elapsed{};
  std::int64_t missing = 0;
  std::vector<JobRecord> records;

  void add(const JobRecord& record, const Layout& layout);
  void add(const Row& other);
  bool partial() const { return missing > 0 || sum.partial(); }
  std::string describe_scope() const { return sum.describe_scope() + (sum.partial() ? ", partial" : ""); }
};

struct Totals {
  /// By the keys that are times, in their order.
  std::vector<Row> idle_rows;
  Row jobs;
  Row idle{.idle = true};
  /// Both together.
  Row all;
  /// Some node's type says so.
  bool simulated = false;
};

inline constexpr std::string_view idle_label = "(idle)";

/// The totals are complete from the first page on, of which there is always one.
using PageVisitor = std::function<void(std::span<const Row* const> rows, const Totals& totals)>;

/// Hands over the jobs' rows: single jobs in the order of their starts, and others in that of their labels. Memory
/// holds one page of them, and each page takes a pass over the records that may add to it.
Result<Totals> for_each_page(const Records& records, const Layout& layout, const PageVisitor& visit,
                             std::size_t page_rows = 100'000);

}  // namespace ecos::reports
