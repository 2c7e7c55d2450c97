#pragma once

#include "ecos/broker/submit/place.hpp"
#include "ecos/broker/submit/state.hpp"

namespace ecos::broker {

/// What is asked of a site once.
struct SiteFacts {
  bool has_plugin = true;
  /// By node type, where a task needs it and Slurm tells.
  std::map<std::string, std::int64_t> sockets;
};

/// A replica and where it goes.
struct PlacedReplica {
  const Job& job;
  const JobTask& task;
  const Replica& replica;
  const criteria::Allocation& allocation;
  const SiteState& site;
  const SiteFacts& facts;
  std::string application;
  int nice = 0;

  const KernelLaunch& launch_of(const criteria::Placement& placement) const;
  std::optional<Seconds> walltime() const;
  /// In the working folder.
  std::string name_of(const StagedFile& file) const;
  /// Whether standard output and error go to one place.
  bool joins_streams() const;
};

/// `control` is the task's control folder as seen from its working folder.
std::vector<std::string> sbatch_command(const PlacedReplica& placed, const std::string& control);
/// `prepared` has its folders and command.
std::string batch_script(const PlacedReplica& placed, const SubmittedTask& prepared);

bool is_shell_name(std::string_view name);

}  // namespace ecos::broker
