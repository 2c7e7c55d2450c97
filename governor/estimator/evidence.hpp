#pragma once

#include "ecos/governor/phases/phase.hpp"

// What one phase's last window shows.
namespace ecos::budget {

/// Gives a new phase its priors. `scatter` is the first guess of its windows'.
void start_estimators(Phase& phase, double neighbourhood_stalls, double scatter);

/// Whether the counters, under a cap, can still be those of this phase's code, at whatever rate.
bool looks_unchanged(const Phase& phase);
/// The share of time lost against the level at full speed, as this one window shows it.
double measured_loss(const Phase& phase);
/// Whether its threads fell behind because they waited for someone else, so that their rate says nothing of their step.
bool held_up(const Phase& phase);
/// Whether its rate is as expected, given that slower threads of the job may have cost it up to `others_loss`.
bool rate_fits(const Phase& phase, double others_loss);

/// These return false for a jump that needs to be confirmed.
bool learn_progress(Phase& phase);
bool learn_power(Phase& phase);

}  // namespace ecos::budget
