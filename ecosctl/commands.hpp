#pragma once

#include <optional>
#include <string>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

// ecosctl's subcommands. Each returns its exit status.
namespace ecos::ctl {

inline constexpr Seconds daemon_timeout{5};

/// The flags that every subcommand takes.
struct Common {
  std::optional<std::string> config_file;
  bool json = false;
};

struct TopOptions {
  Seconds every{1};
  /// Zero goes on until interrupted.
  int count = 0;
  /// One line for each refresh, even on a terminal.
  bool lines = false;
};

Result<int> check(const Common& common);
/// With `each`, also prints the caps of every sample.
Result<int> replay(const Common& common, const std::string& trace, bool each);
Result<int> status(const Common& common);
Result<int> top(const Common& common, const TopOptions& options);
Result<int> set_paused(const Common& common, bool paused);
Result<int> restore(const Common& common);

}  // namespace ecos::ctl
