#pragma once

#include "ecos/governor/estimator/job_learning.hpp"
#include "ecos/governor/estimator/sockets.hpp"

// What a job's user is told. These are best estimates, without the margins that its account is charged.
namespace ecos::budget {

/// Sets each phase's share of time spent polling, and returns the largest.
double estimate_polling(const JobPhases& phases);

/// Writes what the caps did to the job's threads in this sample.
void report(const JobPhases& phases, const Sample& sample, const Lesson& lesson, Sockets& sockets, Effects& effects);
/// Writes what control would have done to them.
void report_prospects(const JobPhases& phases, const Sample& sample, const Sockets& sockets, Effects& effects);

}  // namespace ecos::budget
