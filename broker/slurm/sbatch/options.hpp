#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::broker::slurm {

struct Option {
  /// The long name, without dashes.
  std::string name;
  std::optional<std::string> value;
  std::size_t line = 0;

  std::string word() const { return "--" + name + (value ? '=' + *value : ""); }
  bool operator==(const Option&) const = default;
};
using Options = std::vector<Option>;

inline Option constraint_option(const std::string& features) { return {"constraint", features}; }
inline Option name_option(const std::string& name) { return {"job-name", name}; }
inline Option hold_option() { return {"hold"}; }

/// The name of the entry that stands between the components of a heterogeneous job.
constexpr std::string_view component_break = "hetjob";

/// Splits a directive into words as sbatch does.
Result<std::vector<std::string>> directive_words(std::string_view text);
/// Reads what follows "#SBATCH", and gives each option its full name.
Result<Options> parse_options(std::string_view text, std::size_t line);
/// Those that sbatch would take from this process's variables, as far as they tell a job's size or place.
Options options_in_environment();

}  // namespace ecos::broker::slurm
