#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::broker {

/// Arithmetic from a user's file: numbers, names, + - * / ** (or ^), brackets, max(…) and min(…). Nothing else is
/// evaluated.
class Expression {
 public:
  static constexpr std::size_t longest = 4096;

  static Result<Expression> parse(std::string_view text);

  double value(const std::function<double(const std::string&)>& value_of) const;
  std::set<std::string> names() const;

 private:
  class Parser;
  /// A number ('0'), a name ('n'), or an operator on the two values before it; '>' is max and '<' is min.
  struct Step {
    char kind = '0';
    double number = 0;
    std::string name;
  };

  /// In postfix order.
  std::vector<Step> steps_;
};

/// The core counts that `number` allows, in rising order: all in the bounds for "", "N/A" or "x", else its values for
/// whole x. Files give the bounds as x or as cores; they are cores if as x they would lead far beyond `most_cores`.
Result<std::vector<std::int64_t>> core_counts(std::string_view number, std::int64_t low, std::int64_t high,
                                              std::int64_t most_cores);

}  // namespace ecos::broker
