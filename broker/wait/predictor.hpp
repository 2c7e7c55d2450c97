#pragma once

#include <memory>
#include <span>

#include "ecos/base/result.hpp"
#include "ecos/broker/slurm/queue_job.hpp"

namespace ecos::broker {

struct WaitPrediction {
  Seconds median{};
  Seconds p90{};
};

/// Predicts the wait of a job that is submitted to one site now.
class WaitPredictor {
 public:
  virtual ~WaitPredictor() = default;

  /// Of the job, `user`, `partition`, `cores` and `limit` count.
  virtual WaitPrediction predict(const QueueJob& job) const = 0;
};

/// Learns from a site's past jobs, using only what was known by `now`. `queue` holds the jobs that wait or run now, if
/// the site was asked. Fails if the history is too short to learn from.
Result<std::unique_ptr<WaitPredictor>> learn_waits(std::span<const QueueJob> history, std::span<const QueueJob> queue,
                                                   Seconds now);

}  // namespace ecos::broker
