#pragma once

#include "ecos/broker/history/history.hpp"
#include "ecos/broker/shell/shell.hpp"

namespace ecos::broker {

struct ConnectOptions {
  std::string job;
  /// None for the user's shell.
  Words command;
  std::string sites;
  std::string database = History::default_path();
  bool quiet = false;
  /// Also for a command.
  bool terminal = false;
  /// Only tells where the task runs.
  bool json = false;
};

/// Yields the command's exit status.
Result<int> run_connect(const ConnectOptions& options);

}  // namespace ecos::broker
