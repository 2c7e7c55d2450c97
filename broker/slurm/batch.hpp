#pragma once

#include <algorithm>

#include "ecos/base/parse.hpp"
#include "ecos/broker/shell/shell.hpp"

// Several commands in one login. In a script that starts with `batch_start`, `ask COMMAND...` gives one answer.
namespace ecos::broker::slurm {

/// A user's profile must not narrow what squeue shows.
inline constexpr std::string_view batch_start =
    R"(unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_USERS SQUEUE_STATES
unset SQUEUE_FORMAT SQUEUE_FORMAT2 SQUEUE_SORT SLURM_CLUSTERS
ask() { "$@"; status=$?; printf '\n== ecos-broker %s\n' $status; return $status; }
)";

struct Answer {
  std::string_view text;
  std::int64_t status = 0;

  /// Empty if the command failed.
  std::string_view output() const { return status == 0 ? text : ""; }
};

inline std::vector<Answer> split_answers(std::string_view out) {
  constexpr std::string_view divider = "\n== ecos-broker ";
  std::vector<Answer> answers;
  for (auto end = out.find(divider); end != std::string_view::npos; end = out.find(divider)) {
    const std::size_t next = std::min(out.find('\n', end + 1), out.size() - 1) + 1;
    const std::size_t number = end + divider.size();
    answers.push_back({out.substr(0, end), to_integer(out.substr(number, next - number)).value_or(1)});
    out.remove_prefix(next);
  }
  return answers;
}

}  // namespace ecos::broker::slurm
