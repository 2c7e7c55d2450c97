#pragma once

#include <algorithm>

#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// How much time a job may still lose, in samples: what its budget has earned, less what caps have cost it, whichever
/// knob they were on.
class Account {
 public:
  /// The share of time that may be lost in the long run.
  double budget() const { return budget_; }
  void set_budget(double budget) { budget_ = budget; }

  /// A sample in which the job could be capped.
  void earn(double samples) {
    age_ += samples;
    const double most = budget_ * std::max(tuning::least_savings, tuning::savings_share * age_);
    balance_ = std::min(balance_ + budget_ * samples, std::max(most, tuning::trial_funds * window_));
  }
  /// A sample in which it could not: that pays off debt but saves nothing up. Credit from such work would let the next
  /// phase, which may be the next program, run over its budget.
  void rest(double samples) { balance_ = std::min(balance_ + budget_ * samples, std::max(balance_, 0.0)); }
  /// What follows may be another program.
  void forget_credit() { balance_ = std::min(balance_, 0.0); }
  /// A negative charge refunds an earlier one that proved too high.
  void charge(double samples) { balance_ -= samples; }
  /// Trials last this many samples, so the account must be able to save up for one.
  void set_window(double samples) { window_ = samples; }
  double window() const { return window_; }
  double balance() const { return balance_; }

  /// The share of time that may be lost from now on.
  double allowance() const {
    const double horizon =
        std::clamp(tuning::horizon_share * age_, tuning::least_horizon * window_, tuning::most_horizon * window_);
    return std::clamp(budget_ + balance_ / horizon, 0.0, tuning::fastest_spending * budget_);
  }
  /// The share of the next window that may be lost at most.
  double credit() const { return std::max(budget_ + (balance_ + tuning::overdraft * budget_) / window_, 0.0); }

  /// Whether losing this share of the next window would overrun the budget by no more than is tolerated.
  bool can_bear(double loss) const { return (loss - credit()) * window_ <= tuning::tolerated_overrun * age_; }

 private:
  double budget_ = 0;
  double balance_ = 0;
  double age_ = 0;
  double window_ = 1;
};

}  // namespace ecos::budget
