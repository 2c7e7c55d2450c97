#include "ecos/output/csv.hpp"

#include <csv.h>

#include <algorithm>

#include "ecos/base/parse.hpp"

namespace ecos {
namespace {

struct CsvRows {
  std::vector<CsvRow> rows;
  CsvRow open;
  std::size_t line = 0;
  /// Where a quote begins that never ends.
  std::optional<std::size_t> unclosed;

  CsvRows(std::string_view text, char separator) {
    const auto take_cell = [](void* cell, std::size_t size, void* self) {
      static_cast<CsvRows*>(self)->open.cells.emplace_back(trim({static_cast<char*>(cell), size}));
    };
    const auto take_row = [](int /*end*/, void* self) {
      CsvRows& all = *static_cast<CsvRows*>(self);
      CsvRow row = std::exchange(all.open, {all.line + 1});
      if (!std::ranges::all_of(row.cells, &std::string::empty)) all.rows.push_back(std::move(row));
    };
    csv_parser parser{};
    ::csv_init(&parser, CSV_REPALL_NL);
    ::csv_set_delim(&parser, static_cast<unsigned char>(separator));
    ::csv_set_term_func(&parser, [](unsigned char c) { return c == '\n' ? 1 : 0; });
    ::csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' || c == '\r' ? 1 : 0; });
    open.line = 1;
    for (const std::string_view each : split(text, '\n')) {
      ++line;
      ::csv_parse(&parser, each.data(), each.size(), take_cell, take_row, this);
      ::csv_parse(&parser, "\n", 1, take_cell, take_row, this);
    }
    if (open.line <= line) unclosed = open.line;
    ::csv_free(&parser);
  }
};

/// A spreadsheet's errors, such as #VALUE! and #N/A, are cells for the reader to refuse.
bool is_comment(const CsvRow& row) {
  const std::string& first = row.cells.front();
  const bool error = first.find(' ') == std::string::npos && row.cells.size() > 1 &&
                     (first.ends_with('!') || first.ends_with('?') || first == "#N/A" || first.ends_with("##"));
  return first.starts_with('#') && !error;
}

std::string column_name(std::string_view heading) {
  std::string name = lower_case(heading);
  std::ranges::replace(name, ' ', '_');
  return name;
}

}  // namespace

std::optional<std::size_t> CsvTable::column(std::string_view name) const {
  const auto found = std::ranges::find(columns, name);
  return found == columns.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - columns.begin()));
}

std::optional<double> CsvTable::number(std::string_view cell) const {
  std::string text(cell);
  if (separator != ',' && text.find('.') == std::string::npos) std::ranges::replace(text, ',', '.');
  return to_number(text);
}

Result<CsvTable> parse_csv(std::string_view bytes, const std::string& name, std::string_view known_column) {
  return parse_csv(
      bytes, name, [&](const CsvTable& header) { return header.column(known_column).has_value(); },
      fmt::format("no header row with a column {}; add one", known_column));
}

Result<CsvTable> parse_csv(std::string_view bytes, const std::string& name,
                           const std::function<bool(const CsvTable&)>& is_header, std::string_view without_header) {
  const std::string text = with_line_feeds(ECOS_TRY(at(name, plain_text(bytes))));
  for (const char separator : {',', ';', '\t', '|'}) {
    for (const CsvRow& header : CsvRows(std::string_view(text).substr(0, 8192), separator).rows) {
      CsvTable table{.headings = header.cells, .separator = separator};
      std::ranges::transform(header.cells, std::back_inserter(table.columns), column_name);
      if (!is_header(table)) continue;
      CsvRows all(text, separator);
      if (all.unclosed) return bad_input("{}:{}: a quote in this row is never closed; close it", name, *all.unclosed);
      table.rows = std::move(all.rows);
      std::erase_if(table.rows, [&](const CsvRow& row) {
        return row.line <= header.line || row.cells == header.cells || is_comment(row);
      });
      return table;
    }
  }
  return bad_input("{}:1: {}", name, without_header);
}

std::vector<std::string> csv_cells(std::string_view line, char separator) {
  CsvRows all(line, separator);
  return all.rows.empty() ? std::vector<std::string>() : std::move(all.rows.front().cells);
}

std::string csv_line(std::span<const std::string> cells) {
  std::vector<std::string> fields;
  for (const std::string& cell : cells) {
    if (cell.find_first_of(",;\"\r\n") == std::string::npos) {
      fields.push_back(cell);
      continue;
    }
    std::string& field = fields.emplace_back("\"");
    for (const char c : cell) field.append(c == '"' ? 2 : 1, c);
    field += '"';
  }
  return join(fields, ",") + '\n';
}

std::string csv_text(std::string_view text) {
  const std::string safe = printable(text);
  const std::string_view start = trim(safe).substr(0, 1);
  return start.find_first_of("=+-@") == 0 ? '\'' + safe : safe;
}

}  // namespace ecos
