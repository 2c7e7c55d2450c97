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
Result<PreparedSubmission> prepare_submission(const Job& job, const std::string& id, Knowledge& knowledge,
                                              const ChoiceOptions& choice);

}  // namespace ecos::broker
