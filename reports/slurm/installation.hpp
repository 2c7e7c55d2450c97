#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::reports {

/// Where a Slurm lies on this machine: in /usr, or in a prefix of the site's such as /opt/slurm.
struct SlurmInstallation {
  std::string prefix;
  /// The process of this node's slurmd, if one runs and the caller may look into it.
  std::optional<std::int64_t> slurmd;

  /// That of the running slurmd, which root's PATH may lack, or else the first on the PATH.
  static std::optional<SlurmInstallation> find();
  static Result<SlurmInstallation> at_prefix(const std::string& prefix);

  std::string command(std::string_view name) const { return fmt::format("{}/bin/{}", prefix, name); }
  /// The folders that may hold libslurm.
  std::vector<std::string> library_folders() const;
  /// Where this Slurm looks for a plugin that plugstack.conf names without a path, unless PluginDir says otherwise.
  std::optional<std::string> plugin_folder() const;
};

}  // namespace ecos::reports
