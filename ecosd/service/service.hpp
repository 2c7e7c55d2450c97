#pragma once

#include <optional>
#include <string>

#include "ecos/base/result.hpp"

namespace ecos {

/// Runs the daemon until a signal ends it, and keeps systemd informed. SIGHUP reads the config again.
Result<int> run_service(const std::optional<std::string>& config_file);

}  // namespace ecos
