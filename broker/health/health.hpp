#pragma once

#include "ecos/broker/shell/shell.hpp"

namespace ecos::broker {

struct HealthOptions {
  std::string sites;
  /// None means all.
  Words only;
  bool test_job = false;
  /// For the test job to end.
  Seconds patience{30};
  bool json = false;
};

/// Yields the exit status of a Nagios plugin.
int run_health(const HealthOptions& options);

}  // namespace ecos::broker
