#pragma once

#include "ecos/config/daemon_config.hpp"

namespace ecos {

/// Where the daemon's files are.
struct DaemonFolders {
  std::string run_dir;
  std::string state_dir;
  /// Why `run_dir` is only a guess; empty if it is not.
  std::string doubt;

  /// Adds the doubt to an error's message.
  Error explain(Error error) const;
};

/// Whatever folders even a broken file still names, else the defaults. Undoing caps must not depend on a valid config.
DaemonFolders salvage_daemon_config(const std::optional<std::string>& path);

}  // namespace ecos
