#pragma once

#include "ecos/broker/shell/shell.hpp"

namespace ecos::broker {

/// A script's line "#ECOS checkpoint signal=USR1 file=state". It promises that on this signal the script replaces the
/// file with its state, and that at its start it goes on from the file if there is one.
struct Checkpoint {
  std::string signal;
  /// This and `copies` are inside the job's working folder.
  std::string file;
  /// What the job needs at another site, besides the file. Without it, the job stays at its own.
  std::optional<Words> copies;
  Seconds timeout{300};
  /// What saving the state and loading it again take together.
  Seconds cost{30};
};

/// Nothing if the script has no such line.
Result<std::optional<Checkpoint>> read_checkpoint(std::string_view script);

}  // namespace ecos::broker
