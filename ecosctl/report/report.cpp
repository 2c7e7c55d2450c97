#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "ecos/base/time.hpp"
#include "ecos/ecosctl/report/details.hpp"
#include "ecos/ecosctl/report/sources.hpp"
#include "ecos/output/csv.hpp"
#include "ecos/output/table.hpp"

namespace ecos::ctl {
namespace {

/// In a table. JSON and CSV have the whole text.
constexpr std::size_t longest_name = 32;

bool is_partial(const Group& group) { return group.missing > 0 || group.sum.partial(); }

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
  fields.reserve(24);
  fields.push_back({grouping_names.of(by), group.label});
  const auto number = [&](std::string_view name, std::optional<double> value) { fields.push_back({name, {}, value}); };
  if (by == Grouping::job) {
    fields.insert(fields.end(),
                  {{"user", group.user}, {"name", group.name}, {"tag", group.tag}, {"start", format_date(sum.start)}});
    number("elapsed_s", group.elapsed.count());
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
  if (by == Grouping::job) {
    number("imbalance", progress.imbalance);
    number("starts", group.starts);
    number("suspended_s", sum.suspended.count());
  }
  return fields;
}

/// Nine significant digits, as "%.9g" gives them but faster.
std::string show_number(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, 9).ptr};
}

std::optional<double> domain_kwh(const Group& group, const std::string& domain) {
  const auto found = group.sum.domains.find(domain);
  return found == group.sum.domains.end() ? std::nullopt : kilowatt_hours(found->second);
}

/// Each domain that any row has gets a column at the end.
void print_as_csv(std::span<const Group> rows, Grouping by) {
  std::set<std::string> domains;
  for (const Group& group : rows) {
    for (const auto& [name, energy] : group.sum.domains) domains.insert(name);
  }
  std::vector<std::string> cells;
  for (const Field& field : fields_of({}, by)) cells.emplace_back(field.name);
  cells.emplace_back("partial");
  for (const std::string& domain : domains) cells.push_back(csv_text(domain + "_kwh"));
  fmt::print("{}", csv_line(cells));
  for (const Group& group : rows) {
    cells.clear();
    for (const Field& field : fields_of(group, by)) {
      cells.push_back(field.number ? show_number(*field.number) : csv_text(field.text.value_or("")));
    }
    cells.emplace_back(is_partial(group) ? "true" : "false");
    for (const std::string& domain : domains) {
      const auto energy = domain_kwh(group, domain);
      cells.push_back(energy ? show_number(*energy) : "");
    }
    fmt::print("{}", csv_line(cells));
  }
}

/// Row by row, since there may be a million.
void print_as_json(std::span<const Group> rows, Grouping by) {
  fmt::print(R"({{"by": "{}", "rows": [)", grouping_names.of(by));
  for (const Group& group : rows) {
    std::string line;
    for (const Field& field : fields_of(group, by)) {
      const std::string unknown = field.text ? to_text(*field.text) : "null";
      line += fmt::format(R"("{}": {}, )", field.name, field.number ? show_number(*field.number) : unknown);
    }
    std::vector<std::string> domains;
    for (const auto& [name, energy] : group.sum.domains)
      domains.push_back(fmt::format("{}: {}", to_text(name), show_number(in_kilowatt_hours(energy))));
    line += fmt::format(R"("partial": {}, "domain_kwh": {{{}}})", is_partial(group), join(domains, ", "));
    const Json details = group.records.empty() ? Json::object() : details_as_json(group);
    for (const auto& item : details.items()) line += fmt::format(R"(, "{}": {})", item.key(), to_text(item.value()));
    fmt::print("{}\n  {{{}}}", &group == rows.data() ? "" : ",", line);
  }
  fmt::print("\n]}}\n");
}

std::string show_kilowatt_hours(std::optional<Energy> energy) {
  const double value = in_kilowatt_hours(energy.value_or(Energy()));
  return energy ? fmt::format("{:.{}f}", value, value != 0 && std::abs(value) < 0.1 ? 6 : 3) : "-";
}

void print_as_table(std::span<const Group> rows, Grouping by) {
  std::string heading(grouping_names.of(by));
  for (char& letter : heading) letter = static_cast<char>(std::toupper(letter));
  std::vector<std::string> headings{heading, ">JOBS", ">CORE-HOURS"};
  if (by == Grouping::job) headings = {heading, "USER", "NAME", "START (UTC)", ">TIME", ">NODES"};
  headings.insert(headings.end(), {">MEASURED kWh", "SCOPE", ">CAPPED", ">EST. SAVED kWh", ">EST. SLOWER"});
  Table table(headings);
  const auto add = [&](std::vector<std::string> cells, const RecordSum& sum) {
    cells.resize(headings.size() - 5);
    cells.insert(cells.end(),
                 {show_kilowatt_hours(sum.energy), sum.describe_scope() + (sum.partial() ? ", partial" : ""),
                  show_percent(sum.capped_share(), 0), show_kilowatt_hours(sum.estimated_saving()),
                  show_percent(sum.estimated_slowdown())});
    table.add(std::move(cells));
  };
  RecordSum total;
  for (const Group& group : rows) {
    const RecordSum& sum = group.sum;
    total.add(sum);
    if (by != Grouping::job) {
      add({group.label, std::to_string(group.jobs), fmt::format("{:.1f}", sum.core_time.count() / 3600)}, sum);
      continue;
    }
    const std::int64_t covered = std::max<std::int64_t>(group.nodes - group.missing, 0);
    add({group.label, shortened(group.user, longest_name), shortened(group.name, longest_name),
         format_date(sum.start).substr(0, 16), show(group.elapsed),
         group.missing == 0 ? std::to_string(group.nodes) : fmt::format("{} of {}", covered, group.nodes)},
        sum);
  }
  if (rows.size() > 1) add({"total"}, total);
  fmt::print("{}", table.to_string());
}

bool has_step(const JobRecord& record, const std::string& step) {
  return std::ranges::count(record.steps, step, &StepRecord::step) > 0;
}

/// The record as if the step had been all of the job on that node.
JobRecord narrowed(const JobRecord& record, const std::string& name) {
  const StepRecord& step = *std::ranges::find(record.steps, name, &StepRecord::step);
  JobRecord part = record;
  part.start = step.start;
  part.end = step.start + step.elapsed_s;
  part.energy_j = step.energy_j;
  part.estimated_saving_j = step.estimated_saving_j;
  part.estimated_slowdown = step.estimated_slowdown;
  part.steps = {step};
  part.domain_j = {};
  part.package_j = part.dram_j = std::nullopt;
  part.suspended_s = std::nullopt;
  part.extrapolated_s = std::min(record.extrapolated_s, std::optional(step.elapsed_s));
  return part;
}

}  // namespace

Result<int> report(const Common& common, const ReportOptions& options) {
  if (options.csv && (common.json || options.raw)) return bad_input("--csv excludes --json and --raw; give one");
  const JobId id = options.job.value_or(JobId());
  const bool detailed = options.job && options.by == Grouping::job;
  Grouper grouper(options.by, id.component.has_value(), detailed);
  const auto sources = ECOS_TRY(read_records(common, options, [&](const JobRecord& record) {
    if (id.step && !has_step(record, *id.step)) return;
    if (options.raw) fmt::print("{}", format_record(record));
    if (!options.raw) grouper.add(id.step ? narrowed(record, *id.step) : record);
  }));
  if (options.raw) return 0;

  std::vector<Group> rows = grouper.take_rows();
  if (detailed && (id.step || id.component)) {
    // A record tells only the whole job's size.
    for (Group& row : rows) {
      row.nodes = static_cast<std::int64_t>(row.sum.records / row.starts);
      row.missing = 0;
      if (id.step) row.label += '.' + *id.step;
    }
  }
  if (common.json) {
    print_as_json(rows, options.by);
  } else if (options.csv) {
    print_as_csv(rows, options.by);
  } else if (rows.empty()) {
    fmt::print("No job record{}.\n", sources.empty() ? " is kept here; name a folder with --records"
                                                     : " matches in " + printable(join(sources, " or ")));
  } else {
    print_as_table(rows, options.by);
    for (const Group& row : rows) {
      if (detailed && !id.step) fmt::print("\n{}", details_as_text(row));
    }
  }
  return 0;
}

}  // namespace ecos::ctl
