#pragma once

#include <array>
#include <string_view>

namespace ecos {

template <class T>
using PerBudget = std::array<T, 3>;

/// The slowdown budgets for which a survey tells what control would save, and their names in records and metrics.
inline constexpr PerBudget<double> survey_budgets{0.01, 0.03, 0.05};
inline constexpr PerBudget<std::string_view> survey_budget_names{"1%", "3%", "5%"};
/// The most that its trials cost a job.
inline constexpr double survey_max_slowdown = 0.005;
/// A job gets an estimate once the trials are complete for this share of its work.
inline constexpr double least_surveyed_share = 0.5;

}  // namespace ecos
