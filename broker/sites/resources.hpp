#pragma once

#include <string>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::broker {

struct ResourcesOptions {
  std::string sites_file;
  /// None means all.
  std::vector<std::string> only;
  bool nodes = false;
  bool json = false;
};

/// Asks the sites and prints their state.
Result<int> show_resources(const ResourcesOptions& options);

}  // namespace ecos::broker
