#pragma once

#include "ecos/broker/submit/place.hpp"
#include "ecos/broker/submit/state.hpp"

namespace ecos::broker {

/// A replica and where it goes.
struct PlacedReplica {
  const Job& job;
  const JobTask& task;
  const Replica& replica;
  const criteria::Allocation& allocation;
  const SiteState& site;
  std::string application;
  int nice = 0;
  /// The task's array, or what is left of it.
  std::string array;

  std::optional<Seconds> walltime() const;
  /// In the working folder.
  std::string name_of(const StagedFile& file) const;
  /// Whether standard output and error go to one place.
  bool joins_streams() const;
};

/// `prepared` has its folders.
Words sbatch_command(const PlacedReplica& placed, const SubmittedTask& prepared);
/// What runs a task that is no sbatch script. `prepared` has its folders and command.
std::string batch_script(const PlacedReplica& placed, const SubmittedTask& prepared);
inline bool is_wrapper_script(std::string_view script) {
  return script.find("\necos_control=") != std::string_view::npos;
}

}  // namespace ecos::broker
