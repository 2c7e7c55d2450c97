#pragma once

#include "ecos/broker/submit/state.hpp"
#include "ecos/broker/submit/submit.hpp"

namespace ecos::broker {

struct PreparedSubmission {
  Submission submission;
  /// Each with its place. Nothing is submitted while there is one.
  std::vector<std::string> obstacles;
};

/// Expands, places and orders the tasks, and writes their scripts. It changes nothing, here or at a site.
/// Of an `earlier` try, it keeps the tasks that have completed or are under way, unless a parent must run again.
Result<PreparedSubmission> prepare_submission(const Job& job, const std::string& id, Knowledge& knowledge,
                                              const ChoiceOptions& choice, const Submission* earlier = nullptr);

/// A submission's `source` and `submitted_in`, if the job were submitted now.
std::pair<std::string, std::string> origin_of(const Job& job);

}  // namespace ecos::broker
