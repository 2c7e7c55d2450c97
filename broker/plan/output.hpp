#pragma once

#include "ecos/base/json.hpp"
#include "ecos/broker/plan/planner.hpp"

namespace ecos::broker {

std::string plans_table(const PlannedTask& planned, Seconds margin);
Json plans_json(const PlannedTask& planned, Seconds margin);
/// A job file for `rank` and `submit`.
std::string plans_xml(const Application& application, std::span<const PlannedTask> tasks,
                      const PlannerSettings& settings);

}  // namespace ecos::broker
