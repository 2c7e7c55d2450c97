#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::broker {

/// Arithmetic from a user's file, as muparser reads it, with ** for ^ too. Copies share their state, so they are for
/// one thread.
class Expression {
 public:
  static constexpr std::size_t longest = 4096;

  /// `known` are the names that it may use. They may hold any character, such as a dash.
  static Result<Expression> parse(std::string_view text, const std::vector<std::string>& known);

  double value(const std::function<double(const std::string&)>& value_of) const;
  const std::set<std::string>& names() const { return names_; }

 private:
  struct Formula;

  std::shared_ptr<Formula> formula_;
  std::set<std::string> names_;
};

/// The core counts that `number` allows, in rising order: all in the bounds for "", "N/A" or "x", else its values for
/// whole x. Files give the bounds as x or as cores; they are cores if as x they would lead far beyond `most_cores`.
Result<std::vector<std::int64_t>> core_counts(std::string_view number, std::int64_t low, std::int64_t high,
                                              std::int64_t most_cores);

}  // namespace ecos::broker
