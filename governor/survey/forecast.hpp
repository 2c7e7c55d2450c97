#pragma once

#include <utility>

#include "ecos/governor/survey/prospect.hpp"

namespace ecos::budget {

/// What control would do to one phase. Trials are rare, so most of a phase has run before much is known of it, and each
/// new estimate stands for its past too.
struct Forecast {
  bool complete = false;
  /// Shares of the sockets' energy, and of time.
  PerBudget<double> saving{};
  PerBudget<double> loss{};

  /// Adds a thread's sample, and returns by how much the phase's whole prospect has changed since the last.
  Prospect add(Energy energy, Seconds time) {
    energy_ += energy;
    time_ += time;
    Prospect whole{.covered = complete ? time_ : Seconds()};
    for (std::size_t i = 0; i < survey_budgets.size(); ++i) {
      whole.saved[i] = energy_ * saving[i];
      whole.lost[i] = time_ * loss[i];
    }
    Prospect change = whole;
    change.add(std::exchange(told_, whole), -1);
    return change;
  }

 private:
  Energy energy_;
  Seconds time_{};
  Prospect told_;
};

}  // namespace ecos::budget
