#include "ecos/ecosctl/plugin/state.hpp"

#include <algorithm>

#include "ecos/ecosctl/commands.hpp"
#include "ecos/process/process.hpp"
#include "ecos/reports/slurm/installation.hpp"

namespace ecos::ctl {
namespace {

std::string process_file(std::int64_t pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name), 16U << 20U).value_or("");
}

/// Has srun load its plugins, with the config that slurmd was given. At this level it says why it skips one.
std::vector<std::string> probe_command(const reports::SlurmInstallation& slurm) {
  std::vector<std::string> command{"env"};
  const std::string environment = slurm.slurmd ? process_file(*slurm.slurmd, "environ") : "";
  for (const std::string_view variable : split(environment, '\0')) {
    if (variable.starts_with("SLURM_CONF=")) command.emplace_back(variable);
  }
  command.insert(command.end(), {"SLURM_DEBUG=1", slurm.command("srun"), "--help"});
  return command;
}

/// The first line that holds all of the words.
std::string line_with(std::string_view text, std::initializer_list<std::string_view> wanted) {
  for (const std::string_view line : split(text, '\n')) {
    if (std::ranges::all_of(wanted, [&](auto word) { return line.find(word) != std::string_view::npos; }))
      return std::string(trim(line));
  }
  return {};
}

}  // namespace

std::optional<SlurmPlugin> probe_slurm_plugin() {
  const auto slurm = reports::SlurmInstallation::find();
  if (!slurm) return std::nullopt;
  SlurmPlugin plugin{.prefix = slurm->prefix};
  const auto said = run_to_end(probe_command(*slurm), daemon_timeout);
  if (!said) {
    plugin.cause = "srun: " + said.error().message;
  } else if (said->output.find("--ecos-max-slowdown") != std::string::npos) {
    const std::string mapped = slurm->slurmd ? process_file(*slurm->slurmd, "maps") : "";
    const bool lacks = !mapped.empty() && mapped.find("spank_ecos") == std::string::npos;
    plugin.state = lacks ? PluginState::needs_restart : PluginState::loaded;
  } else if (plugin.cause = line_with(said->error, {"spank_ecos", "ncompatible", "version"}); !plugin.cause.empty()) {
    plugin.state = PluginState::mismatched;
  } else if (plugin.cause = line_with(said->error, {"spank_ecos"}); said->status == 0 || !plugin.cause.empty()) {
    plugin.state = PluginState::not_loaded;
  } else if (slurm->slurmd) {
    plugin.cause = trim(said->error).substr(trim(said->error).rfind('\n') + 1);
  } else {
    return std::nullopt;
  }
  return plugin;
}

std::string_view SlurmPlugin::in_words() const {
  constexpr std::array<std::string_view, 5> texts{"the plugin is loaded", "the plugin is for another release",
                                                  "the plugin is not loaded", "slurmd has not loaded the plugin",
                                                  "whether the plugin is loaded is unknown"};
  return texts.at(static_cast<std::size_t>(state));
}

std::optional<Fault> SlurmPlugin::finding() const {
  const std::string because = cause.empty() ? "" : fmt::format(" ({})", cause);
  switch (state) {
    case PluginState::mismatched:
      return Fault{"plugin_mismatch", Severity::warning,
                   "Slurm refuses the plugin, which was built for another of its releases" + because,
                   "run: sudo ecosctl rebuild-plugin; put the line that it prints into plugstack.conf; restart slurmd"};
    case PluginState::not_loaded:
      return Fault{"plugin_not_loaded", Severity::warning,
                   "Slurm does not load the plugin, so jobs get no --ecos, summary or record" + because,
                   "run: sudo ecosctl rebuild-plugin; put the line that it prints into plugstack.conf itself, which "
                   "lies beside slurm.conf; restart slurmd"};
    case PluginState::needs_restart:
      return Fault{"plugin_needs_restart", Severity::warning,
                   "slurmd started without the plugin, so ecosd hears of no job's prolog or epilog",
                   "run: systemctl restart slurmd; running jobs go on"};
    case PluginState::unknown:
      return Fault{"plugin_unknown", Severity::note, "srun cannot tell whether the plugin is loaded" + because,
                   "install Slurm's client commands on this node; the plugin needs squeue too"};
    case PluginState::loaded:
      break;
  }
  return std::nullopt;
}

}  // namespace ecos::ctl
