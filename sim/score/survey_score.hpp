#pragma once

#include "ecos/base/json.hpp"
#include "ecos/sim/commands.hpp"

namespace ecos::sim {

/// The suite `survey`: a survey's estimate for each curve, against what control then saves in other runs.
Result<> score_survey(std::span<const Curve> curves, const ScoreOptions& options, Json& json, std::string& text);

}  // namespace ecos::sim
