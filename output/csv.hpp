#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos {

struct CsvRow {
  std::size_t line = 0;
  std::vector<std::string> cells;
};

struct CsvTable {
  /// As written, and in lower case.
  std::vector<std::string> headings;
  std::vector<std::string> columns;
  std::vector<CsvRow> rows;
  char separator = ',';

  std::optional<std::size_t> column(std::string_view name) const;
  /// A cell as a number. A decimal comma counts only where the separator is not a comma.
  std::optional<double> number(std::string_view cell) const;
};

/// Reads CSV as spreadsheets save it. The header is the first row that has `known_column`, and it tells the separator:
/// a comma, a semicolon, a tab or a bar. Titles above it are skipped, and so are empty rows and comments.
Result<CsvTable> parse_csv(std::string_view bytes, const std::string& name, std::string_view known_column);
/// The same, where the header is the first row that passes the test.
Result<CsvTable> parse_csv(std::string_view bytes, const std::string& name,
                           const std::function<bool(const CsvTable&)>& is_header, std::string_view without_header);
/// None if a quote is not closed.
std::vector<std::string> csv_cells(std::string_view line, char separator);

/// One line of CSV. Cells are quoted where they need it.
std::string csv_line(std::span<const std::string> cells);
/// Someone's text as a cell that no spreadsheet takes for a formula.
std::string csv_text(std::string_view text);

}  // namespace ecos
