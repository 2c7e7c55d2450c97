#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "ecos/files/files.hpp"

namespace ecos::sim {

struct Sandbox {
  pid_t command = 0;
  /// Mounted inside; nothing there gets on until it is served.
  Fd fuse_device;
};

/// Starts the command in a private mount namespace, where the served tree's `cpu`, `node`, `dev`, `class`, `bus`,
/// `pci`, `proc`, `sys`, `cpuinfo` and `likwid_topo.cfg` stand in for the host's, and the host's ways to its registers
/// are covered. With `host_cpufreq`, /sys/devices/system/cpu stays the host's.
Result<Sandbox> start_in_sandbox(std::span<const std::string> command, bool host_cpufreq);

}  // namespace ecos::sim
