#pragma once

#include <algorithm>

#include "ecos/base/text.hpp"
#include "ecos/output/csv.hpp"

namespace ecos::sim {

/// One row's cells, by column name.
struct RowReader {
  const CsvTable& table;
  const CsvRow& row;
  const std::string& file;

  std::string text(std::string_view column) const {
    const auto index = table.column(column);
    return index && *index < row.cells.size() ? row.cells[*index] : "";
  }
  /// The row's curve name, if the row fits the header.
  Result<std::string> curve() const {
    const auto beyond = std::span(row.cells).subspan(std::min(row.cells.size(), table.columns.size()));
    if (std::ranges::all_of(beyond, &std::string::empty) && !text("curve").empty()) return text("curve");
    return bad_input(
        "{}:{}: the row does not match the header; give it a curve name and one cell a column, with decimal points",
        file, row.line);
  }
  /// An empty cell counts as zero where zero is allowed.
  Result<double> number(std::string_view column, double least, double most) const {
    const std::string cell = text(column);
    const auto value = cell.empty() && least == 0 ? 0.0 : table.number(cell);
    if (value >= least && value <= most) return *value;
    return bad_input("{}:{}: {}: {} is not a number from {:g} to {:g}; write it without a unit or thousands separators",
                     file, row.line, column, quote(cell), least, most);
  }
};

/// A table with the column `curve` and these others.
inline Result<CsvTable> parse_curve_table(std::string_view text, const std::string& name,
                                          std::initializer_list<const char*> columns) {
  CsvTable table = ECOS_TRY(parse_csv(text, name, "curve"));
  for (const char* column : columns) {
    if (!table.column(column)) return bad_input("{}: the header has no column {}; add it", name, column);
  }
  return table;
}

}  // namespace ecos::sim
