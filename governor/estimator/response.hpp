#pragma once

#include "ecos/governor/estimator/step_model.hpp"
#include "ecos/governor/planner/estimate.hpp"

namespace ecos::budget {

/// What a phase's estimates depend on beyond its measurements.
struct Circumstances {
  /// The sockets' share of the node's power.
  double socket_share = 1;
  /// What the thread that suffers most loses beyond the others, for each unit of `StepModel::most_lost`.
  double extra_loss = 0;
  /// The share of windows in which the phase ends.
  double exit_rate = 0;
};

/// How one phase's progress and its sockets' power answer to each step.
struct Response {
  StepModel clock;
  Estimator progress;
  Estimator power;

  bool metered() const { return power.measured(0); }
  /// Whether its samples are too unlike to be those of one phase.
  bool scatters_too_much() const {
    return progress.scatter() > tuning::most_steady_scatter || power.scatter() > tuning::most_steady_power_scatter;
  }
  /// The share of time lost.
  double loss(std::size_t step) const;
  /// Whether the first step of the core clock that was tried cost nearly all that it could.
  bool follows_clock() const;
  /// With `core_open`, the steps that change the core clock may be tried; the uncore's may be below `uncore_end`.
  Estimates estimates(const Circumstances& circumstances, bool core_open, std::size_t uncore_end) const;
};

}  // namespace ecos::budget
