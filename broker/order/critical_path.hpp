#pragma once

#include <span>
#include <vector>

// The order in which a workflow's tasks should start. `parents[i]` lists the tasks that task i waits for.
namespace ecos::broker {

/// Each task's longest path to the end of the workflow, its own duration included. Empty if there is a cycle.
std::vector<double> remaining_paths(std::span<const double> durations,
                                    std::span<const std::vector<std::size_t>> parents);

/// The longest remaining path first, and never a task before its parents. Empty if there is a cycle.
std::vector<std::size_t> critical_order(std::span<const double> durations,
                                        std::span<const std::vector<std::size_t>> parents);

/// Tasks of which each waits for the next, and the last for the first. Empty if there are none such.
std::vector<std::size_t> find_cycle(std::span<const std::vector<std::size_t>> parents);

}  // namespace ecos::broker
