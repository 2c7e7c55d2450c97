#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ecos/governor/planner/estimate.hpp"
#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// One of the phases that a job shows at present, as the planner sees it.
struct Part {
  const Estimates* estimates = nullptr;
  /// Of the job's threads.
  double share = 0;
  /// Whether it knows full speed well enough for a trial, and has the funds.
  bool may_try = false;
  /// The step of the core clock at which the uncore's steps run.
  std::size_t base = 0;
};

/// A step for each part, and what the job as a whole gets from that. The job is as slow as its slowest part, so the
/// others may slow down as far for nothing. They share the uncore, so either all have the same step of it or none has.
struct Setting {
  std::array<std::uint8_t, tuning::most_phases_at_once> steps{};
  double loss = 0;
  /// Price and risk together.
  double cost = 0;
  double power = 1;
  /// The standard deviation of the energy.
  double spread = 0;

  /// For the same work, relative to full speed.
  double energy() const { return power / (1 - loss); }
};

/// Time shared between two settings, which can use a budget that lies between steps.
struct Plan {
  Setting fast;
  Setting slow;
  double slow_share = 0;
  double energy = 1;
  /// Whether some step would save energy, given the budget for it.
  bool could_save = false;
};

struct Limits {
  /// The share of time that a plan may cost, and that a trial may be feared to lose.
  double allowance = 0;
  double trial_loss = 0;
  /// Other nodes choose too, and choose alike more often if all keep to neighbouring settings.
  bool in_step = false;
};

/// The plan with the least energy among the steps tried. Doubt counts against a step, so a saving that may be noise is
/// left alone.
Plan best_plan(std::span<const Part> parts, const Limits& limits);

/// The steps of the core clock that save much for little, so that the rest of the budget is better spent on the uncore.
/// It keeps the parts' present ones unless others are clearly better.
Setting best_base(std::span<const Part> parts, double budget);

struct Trial {
  std::size_t part = 0;
  /// The other parts lose clearly less than the one that is tried, so that it alone sets the pace.
  Setting setting;
};

/// The step that might beat the plan by most, with doubt counted in its favour; nothing if none is worth a trial.
std::optional<Trial> best_trial(std::span<const Part> parts, const Plan& plan, const Limits& limits);

}  // namespace ecos::budget
