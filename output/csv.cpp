#include "ecos/output/csv.hpp"

#include <algorithm>

#include "ecos/base/parse.hpp"

namespace ecos {
namespace {

std::vector<CsvRow> split_rows(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  CsvRow row{1, {""}};
  std::size_t line = 1;
  bool quoted = false;
  const auto end_row = [&] {
    for (std::string& cell : row.cells) cell = std::string(trim(cell));
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
    row = {line, {""}};
  };
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') ++line;
    if (c == '"' && quoted && text.substr(i + 1).starts_with('"')) {
      row.cells.back() += text[++i];
    } else if (c == '"' && (quoted || trim(row.cells.back()).empty())) {
      quoted = !quoted;
    } else if (c == separator && !quoted) {
      row.cells.emplace_back();
    } else if (c == '\n' && !quoted) {
      end_row();
    } else {
      row.cells.back() += c;
    }
  }
  end_row();
  return rows;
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
  auto table = find_csv_table(bytes, [&](const CsvTable& header) { return header.column(known_column).has_value(); });
  if (!table) return bad_input("{}:1: no header row with a column {}; add one", name, known_column);
  return std::move(*table);
}

std::optional<CsvTable> find_csv_table(std::string_view bytes, const std::function<bool(const CsvTable&)>& is_header) {
  const std::string text = plain_text(bytes);
  for (const char separator : {',', ';', '\t', '|'}) {
    // The header is near the top, so a wrong guess costs little.
    for (const CsvRow& header : split_rows(std::string_view(text).substr(0, 8192), separator)) {
      CsvTable table{.headings = header.cells, .separator = separator};
      std::ranges::transform(header.cells, std::back_inserter(table.columns), column_name);
      if (!is_header(table)) continue;
      table.rows = split_rows(text, separator);
      std::erase_if(table.rows, [&](const CsvRow& row) {
        return row.line <= header.line || row.cells == header.cells || row.cells.front().starts_with('#');
      });
      return table;
    }
  }
  return std::nullopt;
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
