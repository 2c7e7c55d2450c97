#pragma once

#include <span>
#include <vector>

#include "ecos/broker/wait/forest.hpp"
#include "ecos/broker/wait/predictor.hpp"
#include "ecos/broker/wait/queue_state.hpp"

namespace ecos::broker {

/// A past job: what it met, and how long it waited.
struct WaitExample {
  const WaitFeatures* features = nullptr;
  Seconds wait{};
  /// It still waits or was cancelled, so `wait` is only a lower bound.
  bool at_least = false;
  /// How many jobs of its burst it stands for.
  double jobs = 1;
};

/// Turns what a job meets into its wait. A model that was not fitted goes by the features' rule of thumb.
class WaitModel {
 public:
  /// The examples are in the order of submission.
  static Result<WaitModel> fit(std::span<const WaitExample> examples);

  WaitPrediction predict(const WaitFeatures& features) const;

 private:
  /// How far the 90th percentile lies above a predicted log wait.
  struct Margin {
    double predicted = 0;
    double above = 0;
  };
  struct Miss {
    double predicted = 0;
    double error = 0;
    bool at_least = false;
    double weight = 0;
  };

  double before_trees(const WaitFeatures& features) const;
  static Margin margin_of(std::span<Miss> misses);
  void calibrate(std::vector<Miss> misses);
  double margin_at(double predicted) const;

  /// The share of the rule of thumb from which the trees start.
  double trust_ = 1;
  std::vector<Forest> forests_;
  std::vector<Margin> margins_;
};

}  // namespace ecos::broker
