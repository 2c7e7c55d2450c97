#pragma once

#include "ecos/broker/history/history.hpp"
#include "ecos/broker/pilot/files/mailbox.hpp"

namespace ecos::broker {

struct PilotOptions {
  std::string file;
  /// The pilot's folder; the file's name and ".pilot" in the working folder by default.
  std::string state;
  std::string database = History::default_path();
  /// Uses only so many of the allocation's cores. A dry run then needs no Slurm.
  std::optional<std::int64_t> cores;
  std::optional<std::int64_t> cores_per_node;
  bool dry_run = false;
  bool again = false;
  bool keep_nodes = false;
  bool share_steps = false;
  double rate = 50;
  std::optional<std::string> svg;
  bool json = false;
};

Result<int> run_pilot(const PilotOptions& options);

struct PilotCallOptions {
  /// $ECOS_PILOT by default.
  std::string state;
  PilotRequest request;
  bool json = false;
};

/// The commands by which a task talks to its pilot. For "add", `source` is the file to read.
Result<int> run_pilot_call(PilotCallOptions options);

}  // namespace ecos::broker
