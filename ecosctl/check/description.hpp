#pragma once

#include "ecos/base/json.hpp"
#include "ecos/ecosctl/check/assessment.hpp"

namespace ecos::ctl {

/// What `check --json` prints.
Json describe_as_json(const Survey& survey, const Assessment& assessment, const DaemonConfig& config);

}  // namespace ecos::ctl
