#include "ecos/output/table.hpp"
#include "ecos/reports/views/details.hpp"
#include "ecos/reports/views/views.hpp"

namespace ecos::reports {
namespace {

/// JSON and CSV have the whole text.
constexpr std::size_t longest_name = 32;

/// A star marks a sum that leaves some records out.
std::string show_amount(Known<double> known, int decimals) {
  if (!known.value) return "-";
  const double size = std::abs(*known.value);
  const bool small = size > 0 && size < std::pow(10, 2 - decimals);
  return fmt::format("{:.{}f}{}", *known.value, small ? 6 : decimals, known.coverage < 1 ? "*" : "");
}

std::string show_kilowatt_hours(std::optional<Energy> energy, double coverage, double factor = 1) {
  return energy ? show_amount({in_kilowatt_hours(*energy) * factor, coverage}, 3) : "-";
}

struct ReportTable {
  const Layout& layout;
  const TimeZone& zone;
  bool surveyed = false;

  std::vector<std::string> headings() const {
    std::vector<std::string> all;
    for (const Key key : layout.by) {
      for (char& letter : all.emplace_back(key_names.of(key))) letter = static_cast<char>(std::toupper(letter));
    }
    if (layout.by_job() && !has_user_key()) all.emplace_back("USER");
    if (layout.by_job()) all.insert(all.end(), {"NAME", fmt::format("START ({})", zone.name()), ">TIME", ">NODES"});
    if (!layout.by_job()) all.insert(all.end(), {">JOBS", ">CORE-HOURS"});
    all.insert(all.end(), {">MEASURED kWh", "SCOPE", ">CAPPED", ">EST. SAVED kWh", ">EST. SLOWER"});
    for (const std::string_view budget : survey_budget_names) {
      if (surveyed) all.push_back(fmt::format(">WOULD SAVE AT {}", budget));
    }
    if (layout.pue) all.emplace_back(">FACILITY kWh");
    if (layout.price) all.push_back(">COST " + layout.price->currency());
    if (layout.carbon) all.emplace_back(">CO2 kg");
    return all;
  }

  bool has_user_key() const { return std::ranges::count(layout.by, Key::user) > 0; }

  void add_identity(const Row& row, std::vector<std::string>& cells) const {
    if (!layout.by_job()) {
      cells.push_back(row.idle ? "" : std::to_string(row.jobs));
      cells.push_back(row.idle ? "" : fmt::format("{:.1f}", row.sum.core_time.count() / 3600));
      return;
    }
    if (!has_user_key()) cells.push_back(shortened(row.user, longest_name));
    if (row.starts == 0) {
      cells.resize(cells.size() + 4);
      return;
    }
    const std::int64_t covered = std::max<std::int64_t>(row.nodes - row.missing, 0);
    cells.insert(cells.end(),
                 {shortened(row.name, longest_name), zone.format(row.sum.start), show(row.elapsed),
                  row.missing == 0 ? std::to_string(row.nodes) : fmt::format("{} of {}", covered, row.nodes)});
  }

  std::vector<std::string> cells(const Row& row) const {
    std::vector<std::string> cells = row.labels.empty() ? std::vector<std::string>{"total"} : row.labels;
    cells.resize(layout.by.size());
    add_identity(row, cells);
    const RecordSum& sum = row.sum;
    cells.insert(cells.end(), {show_kilowatt_hours(sum.energy, sum.energy_coverage()), row.describe_scope()});
    const Known<double> slowdown = sum.known_slowdown();
    if (row.idle) cells.resize(cells.size() + 3);
    if (!row.idle) {
      cells.insert(cells.end(), {show_percent(sum.capped_share(), 0),
                                 show_kilowatt_hours(sum.known_saving().value, sum.known_saving().coverage),
                                 show_percent(slowdown.value) + (slowdown.value && slowdown.coverage < 1 ? "*" : "")});
    }
    for (std::size_t i = 0; surveyed && i < survey_budgets.size(); ++i)
      cells.push_back(row.idle ? "" : show_percent(sum.would_save_share(i)));
    if (layout.pue) cells.push_back(show_kilowatt_hours(sum.energy, sum.energy_coverage(), *layout.pue));
    if (layout.price) cells.push_back(show_amount(row.cost.known(sum), 2));
    if (layout.carbon) cells.push_back(show_amount(row.co2.known(sum), 2));
    return cells;
  }
};

}  // namespace

Result<> print_table(const Records& records, const Layout& layout) {
  ReportTable form{layout, records.zone()};
  std::optional<Table> table;
  std::size_t count = 0;
  std::string details;
  const Totals totals = ECOS_TRY(for_each_page(
      records, layout,
      [&](std::span<const Row* const> rows, const Totals& so_far) {
        if (table) fmt::print("{}", table->to_string());
        form.surveyed = so_far.jobs.sum.would_save_share(0).has_value();
        table.emplace(form.headings());
        count += rows.size();
        for (const Row* row : rows) {
          table->add(form.cells(*row));
          if (!row->records.empty() && !layout.job->step) details += '\n' + details_as_text(*row, records.zone());
        }
      },
      50'000));
  if (count == 0) fmt::print("No job record {}.\n", records.describe_absence());
  if (totals.all.sum.records == 0) return {};
  for (const Row& row : totals.idle_rows) table->add(form.cells(row));
  if (count + totals.idle_rows.size() > 1) table->add(form.cells(totals.all));
  fmt::print("{}{}", table->to_string(), details);

  std::vector<std::string> notes = describe_gaps(totals, layout, records.zone());
  for (std::string& note : notes) note.insert(0, "* ");
  for (std::string& note : describe_basis(totals, layout)) notes.push_back(std::move(note));
  if (!notes.empty()) fmt::print("\n{}\n", join(notes, "\n"));
  return {};
}

}  // namespace ecos::reports
