#pragma once

#include <algorithm>

namespace ecos::budget {

/// A thread's slowdown account, in samples: what its budget has earned, less what caps and probes have cost it.
/// `budget` is the share of time that may be lost, and `trial` the length of the thread's trials in samples.
class Account {
 public:
  /// While a thread cannot be capped, it pays off debts but saves nothing up. Credit from work that ECOS could not
  /// touch would let the next phase, which may be the next job, run over its budget.
  void rest(double earned) { balance_ = std::min(balance_ + earned, std::max(balance_, 0.0)); }
  void forget_credit() {
    balance_ = std::min(balance_, 0.0);
    age_ = 0;
  }
  void book(double earned, double cost, double budget, double trial) {
    age_ += 1;
    balance_ = std::min(balance_ + earned - cost, budget * std::max({48.0, age_ / 8, 12 * trial}));
  }

  /// The share of time that may be lost from now on. The balance is evened out more slowly as the thread gets older,
  /// so that nodes whose estimates differ a little still choose alike.
  double allowance(double budget, double trial) const {
    const double horizon = std::clamp(0.4 * age_, 16 * trial, 256 * trial);
    return std::clamp(budget + balance_ / horizon, 0.0, 1.5 * budget);
  }
  /// The share of the next trial that may be lost at most. A small overdraft pays for the first probes.
  double credit(double budget, double trial) const {
    const double overdraft = budget * std::max(std::clamp(age_ / 8, 10.0, 32.0), trial);
    return std::max(budget + (balance_ + overdraft) / trial, 0.0);
  }

 private:
  double balance_ = 0;
  double age_ = 0;
};

}  // namespace ecos::budget
