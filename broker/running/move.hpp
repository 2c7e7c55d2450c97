#pragma once

#include "ecos/broker/running/advice.hpp"

// Moving a job. At its own site it stays the same Slurm job. For another, a held copy is queued there, and released
// only once the original is gone. So at every moment one of the two is queued, and at most one can run. Each step is
// noted in `moves` beside the history, so that a move that was cut short can be finished or undone.
namespace ecos::broker {

/// Yields a sentence on where the job is now. After a failure, it runs or waits at its old place.
Result<std::string> move_job(const ObservedJob& job, const Prospect& target, Knowledge& knowledge,
                             const ChoiceOptions& choice);

/// Those that were cut short.
std::size_t count_open_moves(const std::string& database);
Result<> settle_open_moves(const std::string& database);

}  // namespace ecos::broker
