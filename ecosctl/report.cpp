#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <unordered_map>
#include <utility>

#include "ecos/base/json.hpp"
#include "ecos/base/time.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/files/files.hpp"
#include "ecos/output/csv.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/record_sum.hpp"

namespace ecos::ctl {
namespace {

constexpr std::size_t most_complaints = 10;

/// One row.
struct Group {
  std::string label;
  std::string user;
  std::string name;
  std::string tag;
  std::size_t jobs = 0;
  /// The sum of the jobs' sizes, which is more than the records if some nodes have none.
  std::int64_t nodes = 0;
  RecordSum sum;
};

bool wanted(const JobRecord& record, const ReportOptions& options) {
  const auto& job = options.job;
  return (!job || record.job == job || record.het_job == job || record.array_job == job) &&
         (!options.user || record.user == options.user || std::to_string(record.uid) == options.user) &&
         (!options.tag || record.tag == options.tag) && record.end >= options.since.value_or(record.end) &&
         (!options.until || record.end < options.until);
}

std::string label_of(const JobRecord& record, Grouping by) {
  switch (by) {
    case Grouping::user:
      return record.user;
    case Grouping::account:
      return record.account;
    case Grouping::tag:
      return record.tag;
    case Grouping::day:
      return format_date(record.end).substr(0, 10);
    case Grouping::month:
      return format_date(record.end).substr(0, 7);
    default:
      return record.array_job ? fmt::format("{}_{}", *record.array_job, record.array_task.value_or(0))
                              : std::to_string(record.whole_job());
  }
}

/// A set of well-mixed hashes in one array. With millions, std::unordered_set spends seconds on following pointers.
class HashSet {
 public:
  /// Whether the hash is new.
  bool insert(std::uint64_t hash) {
    if (size_ >= slots_.size() / 4 * 3) {
      for (const std::uint64_t old : std::exchange(slots_, std::vector<std::uint64_t>(slots_.size() * 2))) {
        if (old != vacant) slot_for(old) = old;
      }
    }
    if (hash == vacant) ++hash;
    const bool fresh = std::exchange(slot_for(hash), hash) == vacant;
    if (fresh) ++size_;
    return fresh;
  }

 private:
  static constexpr std::uint64_t vacant = 0;

  std::uint64_t& slot_for(std::uint64_t hash) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = hash & mask;
    while (slots_[place] != vacant && slots_[place] != hash) place = (place + 1) & mask;
    return slots_[place];
  }

  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(64);
  std::size_t size_ = 0;
};

class Merger {
 public:
  explicit Merger(Grouping by) : by_(by) {}

  /// The node's own record and its shared copy are one.
  bool is_new(const JobRecord& record) { return seen_.insert(record.fingerprint()); }

  void add(const JobRecord& record) {
    std::string label = label_of(record, by_);
    const auto [place, fresh] = index_.try_emplace(
        by_ == Grouping::job ? fmt::format("{} {} {}", record.uid, label, record.cluster) : label, groups_.size());
    if (fresh) groups_.push_back({std::move(label), record.user, record.name, record.tag});
    Group& group = groups_[place->second];
    const auto first = [&](std::int64_t job, std::int64_t restart) {
      const std::array<std::uint64_t, 4> key{place->second, std::hash<std::string>()(record.cluster),
                                             static_cast<std::uint64_t>(job), static_cast<std::uint64_t>(restart)};
      return seen_.insert(std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), sizeof key}));
    };
    if (by_ != Grouping::job && first(record.whole_job(), -1)) ++group.jobs;
    if (first(record.whole_job(), record.restart)) group.nodes += record.nodes;
    group.sum.add(record);
    total_.add(record);
  }

  std::vector<const Group*> rows() const {
    std::vector<const Group*> rows;
    for (const Group& group : groups_) rows.push_back(&group);
    if (by_ == Grouping::job) std::ranges::stable_sort(rows, {}, [](const Group* group) { return group->sum.start; });
    if (by_ != Grouping::job) std::ranges::sort(rows, {}, &Group::label);
    return rows;
  }
  const RecordSum& total() const { return total_; }

 private:
  Grouping by_;
  HashSet seen_;
  std::unordered_map<std::string, std::size_t> index_;
  std::deque<Group> groups_;
  RecordSum total_;
};

/// A cell of JSON and CSV: text, a number, or unknown.
struct Field {
  std::string_view name;
  std::optional<std::string> text;
  std::optional<double> number;
};

std::optional<double> kilowatt_hours(std::optional<Energy> energy) {
  return energy ? std::optional(in_kilowatt_hours(*energy)) : std::nullopt;
}

std::vector<Field> fields_of(const Group& group, Grouping by) {
  const RecordSum& sum = group.sum;
  std::vector<Field> fields;
  fields.reserve(20);
  fields.push_back({grouping_names.of(by), group.label});
  const auto number = [&](std::string_view name, std::optional<double> value) { fields.push_back({name, {}, value}); };
  if (by == Grouping::job) {
    fields.insert(fields.end(),
                  {{"user", group.user}, {"name", group.name}, {"tag", group.tag}, {"start", format_date(sum.start)}});
    number("elapsed_s", sum.elapsed().count());
    number("nodes", group.nodes);
  } else {
    number("jobs", group.jobs);
  }
  number("records", sum.records);
  number("core_hours", sum.core_time.count() / 3600);
  number("measured_kwh", kilowatt_hours(sum.energy));
  fields.push_back({"scope", sum.describe_scope()});
  number("capped_share", sum.capped_share());
  number("estimated_saving_kwh", kilowatt_hours(sum.estimated_saving()));
  number("estimated_slowdown", sum.estimated_slowdown());
  const ProgressFigures progress = sum.progress();
  fields.push_back({"progress_measure", progress.progress_measure});
  number("flops_share", progress.flops_share);
  number("estimated_waiting", progress.estimated_waiting);
  // Ranks of different jobs have nothing to be compared by.
  if (by == Grouping::job) number("imbalance", progress.imbalance);
  return fields;
}

/// Nine significant digits, as "%.9g" gives them but faster.
std::string show_number(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, 9).ptr};
}

void print_as_csv(const std::vector<const Group*>& rows, Grouping by) {
  std::vector<std::string> cells;
  for (const Field& field : fields_of({}, by)) cells.emplace_back(field.name);
  fmt::print("{}", csv_line(cells));
  for (const Group* group : rows) {
    cells.clear();
    for (const Field& field : fields_of(*group, by)) {
      cells.push_back(field.number ? show_number(*field.number) : csv_text(field.text.value_or("")));
    }
    fmt::print("{}", csv_line(cells));
  }
}

/// Row by row, since there may be a million.
void print_as_json(const std::vector<const Group*>& rows, Grouping by) {
  fmt::print(R"({{"by": "{}", "rows": [)", grouping_names.of(by));
  for (const Group* group : rows) {
    std::string line;
    for (const Field& field : fields_of(*group, by)) {
      const std::string unknown = field.text ? to_text(*field.text) : "null";
      line += fmt::format(R"({}"{}": {})", line.empty() ? "" : ", ", field.name,
                          field.number ? show_number(*field.number) : unknown);
    }
    fmt::print("{}\n  {{{}}}", group == rows.front() ? "" : ",", line);
  }
  fmt::print("\n]}}\n");
}

std::string show_kilowatt_hours(std::optional<Energy> energy) {
  const double value = in_kilowatt_hours(energy.value_or(Energy()));
  return energy ? fmt::format("{:.{}f}", value, value != 0 && std::abs(value) < 0.1 ? 6 : 3) : "-";
}

void print_as_table(const std::vector<const Group*>& rows, const RecordSum& total, Grouping by) {
  std::string heading(grouping_names.of(by));
  for (char& letter : heading) letter = static_cast<char>(std::toupper(letter));
  std::vector<std::string> headings{heading, ">JOBS", ">CORE-HOURS"};
  if (by == Grouping::job) headings = {heading, "USER", "NAME", "START (UTC)", ">TIME", ">NODES"};
  headings.insert(headings.end(), {">MEASURED kWh", "SCOPE", ">CAPPED", ">EST. SAVED kWh", ">EST. SLOWER"});
  Table table(headings);
  const auto add = [&](std::vector<std::string> cells, const RecordSum& sum) {
    cells.resize(headings.size() - 5);
    cells.insert(cells.end(),
                 {show_kilowatt_hours(sum.energy), sum.describe_scope(), show_percent(sum.capped_share(), 0),
                  show_kilowatt_hours(sum.estimated_saving()), show_percent(sum.estimated_slowdown())});
    table.add(std::move(cells));
  };
  for (const Group* group : rows) {
    const RecordSum& sum = group->sum;
    if (by != Grouping::job) {
      add({group->label, std::to_string(group->jobs), fmt::format("{:.1f}", sum.core_time.count() / 3600)}, sum);
      continue;
    }
    const bool whole = std::cmp_greater_equal(sum.records, group->nodes);
    add({group->label, group->user, group->name, format_date(sum.start).substr(0, 16), show(sum.elapsed()),
         whole ? std::to_string(sum.records) : fmt::format("{} of {}", sum.records, group->nodes)},
        sum);
  }
  if (rows.size() > 1) add({"total"}, total);
  fmt::print("{}", table.to_string());
}

void print_progress(const std::vector<const Group*>& jobs) {
  fmt::print("\n");
  for (const Group* job : jobs) {
    const RecordSum& sum = job->sum;
    fmt::print("Job {}: {}.\n", job->label, sum.progress().describe());
    const Seconds least = sum.elapsed() * hindrance_worth_telling;
    if (sum.uncounted > least) fmt::print("  For {}, no counters worked.\n", show(sum.uncounted));
    if (sum.held_down > least)
      fmt::print("  For {}, something other than ECOS held its clock down.\n", show(sum.held_down));
  }
}

/// The node's exact records come first, so that they stand for their copies.
Result<std::vector<std::string>> default_sources(const Common& common) {
  const DaemonConfig config = ECOS_TRY(load_daemon_config(common.config_file));
  const std::string local = config.state_dir + "/records";
  std::vector<std::string> sources;
  if (::access(local.c_str(), R_OK) == 0) sources.push_back(local);
  if (config.jobs.shared_records) sources.push_back(*config.jobs.shared_records);
  if (sources.empty() && exists(local)) {
    return fail("only root may read {}, and jobs.shared_records is not set; name a folder with --records", local);
  }
  return sources;
}

}  // namespace

Result<int> report(const Common& common, const ReportOptions& options) {
  if (options.csv && (common.json || options.raw)) return bad_input("--csv excludes --json and --raw; give one");
  Merger merger(options.by);
  std::size_t complaints = 0;
  const std::vector<std::string> sources =
      options.sources.empty() ? ECOS_TRY(default_sources(common)) : options.sources;
  for (const std::string& source : sources) {
    const Result<> read = for_each_record(
        source,
        [&](const JobRecord& record) {
          if (!wanted(record, options) || !merger.is_new(record)) return;
          if (options.raw) fmt::print("{}", format_record(record));
          if (!options.raw) merger.add(record);
        },
        [&](const std::string& complaint) {
          if (++complaints <= most_complaints) fmt::print(stderr, "ecosctl: skipped {}\n", complaint);
        });
    ECOS_TRY(options.sources.empty() ? read : as_input(read));
  }
  if (complaints > most_complaints)
    fmt::print(stderr, "ecosctl: skipped {} more lines\n", complaints - most_complaints);

  if (options.raw) return 0;
  const std::vector<const Group*> rows = merger.rows();
  if (common.json) {
    print_as_json(rows, options.by);
  } else if (options.csv) {
    print_as_csv(rows, options.by);
  } else if (rows.empty()) {
    fmt::print("No job record{}.\n", sources.empty() ? " is kept here; name a folder with --records"
                                                     : " matches in " + printable(join(sources, " or ")));
  } else {
    print_as_table(rows, merger.total(), options.by);
    if (options.job && options.by == Grouping::job) print_progress(rows);
  }
  return 0;
}

}  // namespace ecos::ctl
