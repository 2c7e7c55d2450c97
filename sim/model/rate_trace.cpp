#include "ecos/sim/model/rate_trace.hpp"

#include <algorithm>
#include <numeric>

#include "ecos/base/text.hpp"
#include "ecos/files/files.hpp"
#include "ecos/output/csv.hpp"

namespace ecos::sim {
namespace {

std::string_view cell_of(const CsvTable& table, const CsvRow& row, std::string_view column) {
  const auto index = table.column(column);
  return index && *index < row.cells.size() ? std::string_view(row.cells[*index]) : "";
}

Result<double> rate_of(const CsvTable& table, const CsvRow& row) {
  const auto number = [&](std::string_view column, double least, double most) -> Result<double> {
    const std::string_view cell = cell_of(table, row, column);
    if (const auto value = table.number(cell); value >= least && value <= most) return *value;
    return bad_input("{}: {} is not a number from {:g} to {:g}; write it without a unit or thousands separators",
                     column, quote(cell), least, most);
  };
  const auto beyond = std::span(row.cells).subspan(std::min(row.cells.size(), table.columns.size()));
  if (!std::ranges::all_of(beyond, &std::string::empty))
    return bad_input("the row has more cells than the header; give it one cell a column, with decimal points");

  const double instructions = ECOS_TRY(number("instructions", 1, 1e22));
  if (table.column("interval_s")) return instructions / ECOS_TRY(number("interval_s", 1e-6, 1e6));
  // Such a file's time stamps do not tell how long a row was counted for, but its cycles do.
  const double cycles = ECOS_TRY(number("cycles", 1, 1e22));
  return instructions / cycles * ECOS_TRY(number("clock_mhz", 100, 1e4)) * 1e6;
}

}  // namespace

Result<std::vector<double>> parse_rate_trace(std::string_view text, const std::string& name) {
  const CsvTable table = ECOS_TRY(parse_csv(text, name, "instructions"));
  if (!table.column("interval_s") && !(table.column("cycles") && table.column("clock_mhz")))
    return bad_input("{}: the header does not tell a row's length; add interval_s, or cycles and clock_mhz", name);
  if (table.rows.empty()) return bad_input("{}: no rows; add one for each interval", name);

  std::vector<double> rates;
  for (const CsvRow& row : table.rows) {
    const std::string_view node = cell_of(table, row, "node");
    if (table.column("node") && node.empty())
      return bad_input("{}:{}: node: the cell is empty; name the node in every row", name, row.line);
    if (node != cell_of(table, table.rows.front(), "node")) continue;
    rates.push_back(ECOS_TRY(at(fmt::format("{}:{}", name, row.line), rate_of(table, row))));
  }
  const double mean = std::accumulate(rates.begin(), rates.end(), 0.0) / static_cast<double>(rates.size());
  for (double& rate : rates) rate /= mean;
  return rates;
}

Result<std::vector<double>> load_rate_trace(const std::string& path) {
  return parse_rate_trace(ECOS_TRY(as_input(read_file(path, max_rate_trace_bytes))), printable(path));
}

}  // namespace ecos::sim
