#pragma once

#include <cstdint>
#include <optional>

#include "ecos/governor/budget/curve.hpp"
#include "ecos/governor/budget/plan.hpp"
#include "ecos/governor/budget/signature.hpp"
#include "ecos/governor/reason.hpp"

namespace ecos::budget {

/// What was measured on a phase's threads in one trial.
struct Trial {
  Position position;
  /// The threads' mean signature.
  Signature signature;
  /// The logarithm of their sockets' power, and where on the ladder those sockets were as a whole.
  std::optional<double> power;
  Position power_position;
};

/// What a phase may spend, as its poorest thread sees it.
struct Means {
  /// The share of time that may be lost in the long run, and in the near future.
  double budget = 0;
  double allowance = 0;
  /// The share of the next trial that may be lost without running too far into debt.
  double credit = 0;
  /// The platform's power over that of the phase's sockets.
  double platform_ratio = 0;
  /// The job has several nodes, and waits for whichever of them is slowest at each moment.
  bool parallel = false;
};

/// One kind of behaviour of one job, and all that has been learnt about it. The threads that show it are capped
/// alike and measured together, in trials.
///
/// A steady phase has trials of one sample. A program that changes faster than it can be followed is one mixed
/// phase, whose trials are long enough to average the changes out.
class Phase {
 public:
  /// The best estimate of what a rung does.
  struct Effect {
    double lost = 0;
    /// Socket power over that at full speed; nothing without a meter.
    std::optional<double> power_ratio;
  };

  void start_steady(const Ladder& ladder, Frequency full_speed, const Signature& signature,
                    double neighbourhood_stalls);
  void start_mixed(const Ladder& ladder, Frequency full_speed);

  /// Whether a thread of this steady phase still shows it. `signature` is corrected for the thread's own offset.
  bool explains(const Signature& signature, std::size_t rung, double jitter) const;
  /// Returns by how much the trial, and what it says about earlier ones, raises the time lost, in trials.
  double learn(const Trial& trial);
  /// The share of the phase's threads that ended it in this sample.
  void count_exits(double share);
  void loosen_rate_level(double share_of_new_threads);
  void loosen_power_level() { power_.loosen_level(1); }
  /// Chooses the rung for the trial with this number. Numbers follow the wall clock, so nodes choose in step.
  void choose(std::int64_t trial, const Means& means);

  /// Whether the last trial did not fit what had been learnt, or trials scatter so much that this is no one phase.
  bool doubtful() const;
  bool mixed() const { return trial_length_ > 1; }
  std::int64_t trial_length() const { return trial_length_; }
  const Signature& signature() const { return signature_; }
  std::size_t rung() const { return rung_; }
  Reason reason() const { return reason_; }
  Frequency clock_at(std::size_t rung) const { return clocks_[rung]; }
  /// The logarithm of full speed over the rung's clock.
  double depth(std::size_t rung) const { return depth_[rung]; }
  /// Where a mean depth lies on the ladder.
  Position position_at(double depth) const;
  /// The share of time lost by work that wholly follows the clock.
  double most_lost(std::size_t rung) const { return 1 - clocks_[rung] / clocks_[0]; }
  double lost(std::size_t rung) const;
  double price(std::size_t rung) const;
  Effect effect(std::size_t rung) const;
  double rate_level() const { return rate_.level(); }

 private:
  bool power_rises(const Trial& trial) const;
  void calibrate(double rate);
  double second_opinion(std::size_t rung) const;
  double stake(std::size_t rung) const;
  void replan(const Means& means);
  std::int64_t reference_period() const;
  bool probe_is_due(std::int64_t slot, const Means& means) const;

  std::size_t rungs_ = 0;
  PerRung<Frequency> clocks_{};
  PerRung<double> depth_{};
  Signature signature_;
  PerRung<double> stalls_at_{};
  PerRung<double> misses_at_{};
  PerRung<double> visits_{};

  Curve rate_;
  Curve power_;
  bool metered_ = false;
  std::int64_t trial_length_ = 1;
  std::int64_t trials_ = 0;
  PerRung<bool> tried_{};
  /// Recent trials at each rung, and what they have been charged so far.
  PerRung<double> residency_{};
  double booked_ = 0;
  double exit_rate_ = 0;
  /// For a mixed phase's first trials: the lowest and highest rate.
  double first_rates_low_ = 0;
  double first_rates_high_ = 0;

  Plan plan_;
  double planned_allowance_ = 0;
  bool worth_more_budget_ = false;
  std::optional<std::size_t> probe_;
  /// Lost time, in trials, that may still go into probes.
  double purse_ = 0;
  bool scheduled_reference_ = false;
  bool surprised_ = false;
  bool needs_reference_ = false;
  std::size_t rung_ = 0;
  Reason reason_ = Reason::new_phase;
};

}  // namespace ecos::budget
