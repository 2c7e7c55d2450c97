#pragma once

#include "ecos/governor/budget/account.hpp"
#include "ecos/governor/phases/job_phases.hpp"
#include "ecos/governor/planner/planner.hpp"
#include "ecos/governor/planner/schedule.hpp"

// A survey plans as control would at each of its budgets, but runs at full speed apart from a rare trial.
namespace ecos::budget {

/// Whether the slot is one for a trial. The nodes of a parallel job have the same ones, so that their costs overlap.
bool is_survey_slot(const Slot& slot, const Schedule& schedule, std::int64_t age, bool in_step);

/// Renews the phases' forecasts, and returns the trial that would improve them most.
std::optional<Trial> survey(const JobPhases& phases, std::span<const Part> parts, const Schedule& schedule,
                            bool in_step);

/// Whether the job has already earned the most that the trial could lose.
bool survey_affords(const JobPhases& phases, const Trial& trial, const Account& account);

}  // namespace ecos::budget
