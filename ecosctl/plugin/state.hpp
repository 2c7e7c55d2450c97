#pragma once

#include <optional>
#include <string>

#include "ecos/base/fault.hpp"

namespace ecos::ctl {

enum class PluginState : std::uint8_t { loaded, mismatched, not_loaded, needs_restart, unknown };
inline constexpr Names<PluginState, 5> plugin_state_names{
    {"loaded", "mismatched", "not_loaded", "needs_restart", "unknown"}};

/// What this machine's Slurm does with the plugin.
struct SlurmPlugin {
  PluginState state = PluginState::unknown;
  /// What Slurm said of it, if anything.
  std::string cause;
  std::string prefix;

  std::string_view in_words() const;
  std::optional<Fault> finding() const;
};

/// Asks Slurm itself, which alone knows its includes, plugin folders and configless copies. Nothing without a Slurm
/// that is set up.
std::optional<SlurmPlugin> probe_slurm_plugin();

}  // namespace ecos::ctl
