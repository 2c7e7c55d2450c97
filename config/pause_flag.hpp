#pragma once

#include <string>

#include "ecos/base/result.hpp"

// The operator's pause is a file in `state_dir`, so that it can be set without a daemon and outlives a reboot.
namespace ecos {

bool is_paused(const std::string& state_dir);
Result<> store_paused(const std::string& state_dir, bool paused);

}  // namespace ecos
