#pragma once

#include <string>
#include <vector>

namespace ecos {

/// Someone's text, printable and cut to so many characters.
std::string shortened(std::string_view text, std::size_t most);

/// Aligned columns for a terminal. Cells are made printable, so they may hold anyone's text.
class Table {
 public:
  /// A heading that starts with '>' aligns its column to the right.
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> cells);
  std::string to_string() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ecos
