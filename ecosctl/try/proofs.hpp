#pragma once

#include "ecos/ecosctl/check/survey.hpp"
#include "ecos/ecosctl/try/experiment.hpp"

namespace ecos::ctl {

enum class Outcome : std::uint8_t { passed, failed, skipped };
inline constexpr Names<Outcome, 3> outcome_names{{"passed", "failed", "skipped"}};

/// One claim about the machine, judged by an experiment. Its texts hold figures and no names of the site's.
struct Proof {
  std::string id;
  Outcome outcome = Outcome::skipped;
  std::string detail;
  /// Only where it failed.
  std::string remedy;
};

std::vector<Proof> judge(const Experiment& experiment, const Survey& survey, const DaemonConfig& config);

}  // namespace ecos::ctl
