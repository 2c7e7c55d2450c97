#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "ecos/broker/wait/predictor.hpp"

namespace ecos::broker {

struct WaitScore {
  Seconds absolute_error{};
  /// In log10(60 s + wait).
  double log_error = 0;
};

struct Backtest {
  /// One for each job of the later half, which ends the log.
  std::vector<WaitPrediction> predictions;
  /// Those of them that started. The scores are means over these.
  std::size_t scored = 0;
  WaitScore predictor;
  WaitScore always_zero;
  WaitScore recent_median;
  WaitScore users_last;
  /// The share of jobs that waited no longer than their 90th percentile.
  double coverage = 0;
};

/// Predicts the later half of a log, each job from what was known before its submission. The jobs must be in the order
/// of submission. Fails if none of that half started.
Result<Backtest> backtest(std::span<const QueueJob> jobs);

}  // namespace ecos::broker
