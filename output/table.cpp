#include "ecos/output/table.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

/// A longer cell pushes the rest of its own row aside, and no other.
constexpr std::size_t widest_column = 72;

std::size_t characters(const std::string& utf8) {
  return static_cast<std::size_t>(
      std::ranges::count_if(utf8, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }));
}

}  // namespace

std::string shortened(std::string_view text, std::size_t most) {
  std::string shown = printable(text);
  if (characters(shown) <= most) return shown;
  std::size_t bytes = 0;
  while (characters(shown.substr(0, bytes + 1)) < most) ++bytes;
  return shown.substr(0, bytes) + "…";
}

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    if (right_aligned_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(right_aligned_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::to_string() const {
  std::vector<std::size_t> widths(right_aligned_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (const std::size_t size = characters(row[i]); size <= widest_column) widths[i] = std::max(widths[i], size);
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(characters(row[i]), widths[i]), ' ');
      text += (right_aligned_[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace ecos
