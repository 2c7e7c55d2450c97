#pragma once

#include <bitset>
#include <cstdint>

#include "ecos/governor/budget/charges.hpp"
#include "ecos/governor/estimator/response.hpp"
#include "ecos/governor/estimator/transition.hpp"
#include "ecos/governor/phases/profile.hpp"
#include "ecos/governor/planner/traffic.hpp"
#include "ecos/governor/progress/waiting.hpp"
#include "ecos/governor/survey/forecast.hpp"

namespace ecos::budget {

/// Whose a phase is. What was learnt under one key is not used under another.
struct PhaseKey {
  std::uint64_t job = 0;
  /// Changes when what the job has shown so far is not to be trusted any more.
  std::uint64_t era = 0;
  const Ladder* ladder = nullptr;
  /// Whether it is measured sample by sample, or is the average of all that an unsteady job's threads do.
  bool steady = true;

  bool operator==(const PhaseKey&) const = default;
};

/// One kind of behaviour of one job, and all that is known about it. The threads that show it are capped alike and
/// measured together. Each part of the governor keeps its own here.
struct Phase {
  /// Its threads in the last window.
  struct Window {
    double members = 0;
    std::bitset<64> sockets;
    /// The slowest step that any ran at, and the sum over those that did. A faster neighbour can defeat a cap.
    Position position;
    ThreadSample counts;
    double rate = 0;
    /// Whether each kept up with the others.
    bool together = true;
  };
  /// Its sockets' mean power and their threads' steps, summed over the window that is running.
  struct Metering {
    double weight = 0;
    Power power;
    PerStep<double> steps{};
  };

  bool counts_flops() const { return signature.measure == Measure::flops; }
  /// Where the last sample ran. In a long window, a quiet sample's lifted cap is a part of the step.
  Position position() const {
    return key.steady ? window.position : Position{traffic.lifted() && !caps_uncore(step) ? step : step_in_force};
  }
  /// The share of time that the last window lost if its work wholly followed the clocks.
  double most_lost() const {
    const double by_uncore = caps_uncore(window.position.step) ? response.clock.most_lost(window.position.step) : 0;
    return std::max(1 - window.counts.clock() / signature.clock, by_uncore);
  }
  /// The step that the core clock has at this step.
  std::size_t core_step(std::size_t of) const { return caps_uncore(of) ? base : of; }
  /// Moves the uncore's steps to another step of the core clock. What was seen at them no longer describes them.
  void rebase(std::size_t to) {
    response.progress.rebase(first_uncore_step, base, to, tuning::rebasing_doubt);
    response.power.rebase(first_uncore_step, base, to, 1);
    base = to;
    response.clock = StepModel(*key.ladder, response.clock.full_speed(), base);
    for (std::size_t each = first_uncore_step; each < max_steps; ++each) {
      charges.close(each, estimates);
      profile.forget(each);
      waiting.forget(each);
    }
  }

  PhaseKey key;
  /// When it last had members, in the pool's samples.
  std::int64_t last_used = 0;
  /// In windows.
  std::int64_t age = 0;
  Signature signature;
  Profile profile;
  Window window;
  Metering metering;
  Transition transition{Frequency()};
  Traffic traffic;
  /// In an unsteady phase: the slowest step that a member ran at in the last sample.
  std::size_t step_in_force = 0;
  Circumstances circumstances;

  /// The step that it is to run at, and why.
  std::size_t step = 0;
  Reason reason = Reason::new_phase;
  /// The step of the core clock at which the uncore's steps run.
  std::size_t base = 0;
  /// Lost time, in windows, that may still go into trials.
  double trial_funds = tuning::trial_funds;
  /// As of the last plan: whether any cap might pay, and one on the core clock; the share of its running time spent
  /// polling; and each step's worth.
  bool open = false;
  bool core_open = false;
  std::optional<double> polling;
  Estimates estimates{};
  /// What the last sample's step did to its threads' share of the power (log), if that is known.
  std::optional<double> power_effect;

  Charges charges;
  Waiting waiting;
  Response response;
  Forecast forecast;
};

}  // namespace ecos::budget
