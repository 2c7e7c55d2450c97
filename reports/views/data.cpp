// CSV and JSON, row by row, since there may be a million.
#include <charconv>

#include "ecos/base/time.hpp"
#include "ecos/output/csv.hpp"
#include "ecos/reports/views/details.hpp"
#include "ecos/reports/views/views.hpp"

namespace ecos::reports {
namespace {

/// A cell: text, a number, a flag, or unknown.
struct Field {
  std::string_view name;
  std::optional<std::string> text;
  std::optional<double> number;
  std::optional<bool> flag;
};

constexpr PerBudget<std::string_view> survey_field_names{"survey_saving_1_kwh", "survey_saving_3_kwh",
                                                         "survey_saving_5_kwh"};

std::optional<double> kilowatt_hours(std::optional<Energy> energy) {
  return energy ? std::optional(in_kilowatt_hours(*energy)) : std::nullopt;
}

/// Nine significant digits, as "%.9g" gives them but faster.
std::string show_number(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, 9).ptr};
}

struct Fields {
  std::vector<Field> all;

  void text(std::string_view name, std::optional<std::string> value) { all.push_back({name, std::move(value)}); }
  void number(std::string_view name, std::optional<double> value) { all.push_back({name, {}, value}); }

  void add_keys(const Row& row, const Layout& layout) {
    for (std::size_t i = 0; i < layout.by.size(); ++i)
      text(key_names.of(layout.by[i]), i < row.labels.size() ? row.labels[i] : "");
    if (!layout.by_job()) {
      number("jobs", row.jobs);
      return;
    }
    if (std::ranges::count(layout.by, Key::user) == 0) text("user", row.user);
    text("name", row.name);
    if (std::ranges::count(layout.by, Key::tag) == 0) text("tag", row.tag);
    text("start", format_date(row.sum.start));
    number("elapsed_s", row.idle ? std::nullopt : std::optional(row.elapsed.count()));
    number("nodes", row.idle ? std::nullopt : std::optional<double>(row.nodes));
  }

  /// Scripts may count the columns of CSV, so new ones come last.
  void add_sums(const Row& row, bool one_job) {
    const RecordSum& sum = row.sum;
    number("records", sum.records);
    number("core_hours", sum.core_time.count() / 3600);
    number("measured_kwh", kilowatt_hours(sum.energy));
    text("scope", sum.describe_scope());
    number("capped_share", sum.capped_share());
    number("estimated_saving_kwh", kilowatt_hours(sum.known_saving().value));
    number("estimated_slowdown", sum.known_slowdown().value);
    const ProgressFigures progress = sum.progress();
    text("progress_measure", progress.progress_measure);
    number("flops_share", progress.flops_share);
    number("estimated_waiting", progress.estimated_waiting);
    // Ranks of different jobs have nothing to be compared by.
    if (one_job) {
      number("imbalance", progress.imbalance);
      number("starts", row.starts);
      number("suspended_s", sum.suspended.count());
    }
    all.push_back({"partial", {}, {}, row.partial()});
    all.push_back({"idle", {}, {}, row.idle});
    number("measured_coverage", sum.energy_coverage());
    number("estimated_saving_coverage", sum.known_saving().coverage);
    number("estimated_slowdown_coverage", sum.known_slowdown().coverage);
  }

  void add_extras(const Row& row, const Layout& layout, const Totals& totals) {
    const RecordSum& sum = row.sum;
    if (totals.jobs.sum.would_save_share(0)) {
      number("surveyed_kwh", in_kilowatt_hours(sum.surveyed));
      for (std::size_t i = 0; i < survey_field_names.size(); ++i)
        number(survey_field_names[i], sum.would_save_share(i) ? kilowatt_hours(sum.would_save[i]) : std::nullopt);
    }
    if (layout.pue)
      number("facility_kwh", kilowatt_hours(sum.energy ? std::optional(*sum.energy * *layout.pue) : std::nullopt));
    const auto add_charge = [&](const Charge& charge, const std::array<std::string_view, 3>& names) {
      const Known<double> known = charge.known(sum);
      number(names[0], known.value);
      number(names[1], known.coverage);
      number(names[2], known.value && sum.known_saving().value ? std::optional(charge.saved) : std::nullopt);
    };
    if (layout.price) add_charge(row.cost, {"cost", "cost_coverage", "estimated_saving_cost"});
    if (layout.price) text("currency", layout.price->currency());
    if (layout.carbon) add_charge(row.co2, {"co2_kg", "co2_coverage", "estimated_saving_co2_kg"});
  }
};

std::vector<Field> fields_of(const Row& row, const Layout& layout, const Totals& totals) {
  Fields fields;
  fields.all.reserve(48);
  const bool is_total = &row == &totals.all;
  if (is_total) fields.number("jobs", row.jobs);
  if (!is_total) fields.add_keys(row, layout);
  fields.add_sums(row, layout.by_job() && !is_total);
  fields.add_extras(row, layout, totals);
  return std::move(fields.all);
}

/// Each domain that any row has gets a column at the end.
std::string csv_row(const Row& row, const Layout& layout, const Totals& totals) {
  std::vector<std::string> cells;
  for (const Field& field : fields_of(row, layout, totals)) {
    cells.push_back(field.number ? show_number(*field.number) : csv_text(field.text.value_or("")));
    if (field.flag) cells.back() = fmt::format("{}", *field.flag);
  }
  for (const auto& [domain, all] : totals.all.sum.domains) {
    const auto found = row.sum.domains.find(domain);
    cells.push_back(found == row.sum.domains.end() ? "" : show_number(in_kilowatt_hours(found->second)));
  }
  return csv_line(cells);
}

std::string json_row(const Row& row, const Layout& layout, const Totals& totals) {
  std::string line = "{";
  for (const Field& field : fields_of(row, layout, totals)) {
    line.append("\"").append(field.name).append("\": ");
    if (field.number) line += show_number(*field.number);
    if (field.flag) line += *field.flag ? "true" : "false";
    if (!field.number && !field.flag) line += field.text ? to_text(*field.text) : "null";
    line += ", ";
  }
  std::vector<std::string> domains;
  for (const auto& [name, energy] : row.sum.domains)
    domains.push_back(fmt::format("{}: {}", to_text(name), show_number(in_kilowatt_hours(energy))));
  line += fmt::format(R"("domain_kwh": {{{}}})", join(domains, ", "));
  const Json details = row.records.empty() ? Json::object() : details_as_json(row);
  for (const auto& item : details.items()) line += fmt::format(R"(, "{}": {})", item.key(), to_text(item.value()));
  return line + '}';
}

}  // namespace

Result<> print_csv(const Records& records, const Layout& layout, bool idle_in_rows) {
  bool begun = false;
  const Totals totals =
      ECOS_TRY(for_each_page(records, layout, [&](std::span<const Row* const> rows, const Totals& so_far) {
        if (!std::exchange(begun, true)) {
          std::vector<std::string> cells;
          for (const Field& field : fields_of({}, layout, so_far)) cells.emplace_back(field.name);
          for (const auto& [domain, all] : so_far.all.sum.domains) cells.push_back(csv_text(domain + "_kwh"));
          fmt::print("{}", csv_line(cells));
        }
        for (const Row* row : rows) fmt::print("{}", csv_row(*row, layout, so_far));
      }));
  for (const Row& row : totals.idle_rows) {
    if (idle_in_rows) fmt::print("{}", csv_row(row, layout, totals));
  }
  for (const std::string& note : describe_gaps(totals, layout, records.zone()))
    fmt::print(stderr, "ecosctl: {}\n", note);
  return {};
}

Result<> print_json_rows(const Records& records, const Layout& layout, bool idle_in_rows) {
  std::vector<std::string> keys;
  for (const Key key : layout.by) keys.emplace_back(key_names.of(key));
  fmt::print(R"({{"by": "{}", "timezone": {}, "rows": [)", join(keys, ","), to_text(records.zone().name()));
  bool begun = false;
  const auto print = [&](const Row& row, const Totals& totals) {
    fmt::print("{}\n  {}", std::exchange(begun, true) ? "," : "", json_row(row, layout, totals));
  };
  const Totals totals =
      ECOS_TRY(for_each_page(records, layout, [&](std::span<const Row* const> rows, const Totals& so_far) {
        for (const Row* row : rows) print(*row, so_far);
      }));
  for (const Row& row : totals.idle_rows) {
    if (idle_in_rows) print(row, totals);
  }
  fmt::print("\n], \"idle_rows\": [");
  begun = false;
  for (const Row& row : totals.idle_rows) print(row, totals);
  fmt::print("\n], \"total\": {},\n\"simulated\": {}, \"gaps\": {}}}\n", json_row(totals.all, layout, totals),
             totals.simulated, to_text(describe_gaps(totals, layout, records.zone())));
  return {};
}

}  // namespace ecos::reports
