#include <cstdlib>

#include "plugin.hpp"

namespace ecos::spank {
namespace {

/// Slurm's option callback has no context of its own.
JobOptions& parsed_flags() {
  static JobOptions flags;
  return flags;
}

Result<> set_flag(JobOptions& flags, std::size_t index, const char* value) {
  const std::string_view text = value ? value : "";
  // A bare --ecos arrives as "" in Slurm 22.05, and later as null or "(null)".
  const bool bare = index == 0 && (text.empty() || text == "(null)");
  return job_option_syntax()[index].set(flags, bare ? "on" : text);
}

/// Between the components of a heterogeneous job, Slurm gives each option's last value again, after the next
/// component's #SBATCH lines. That echo must not beat them.
struct Echo {
  std::string last;
  std::optional<std::string> expected;
  bool given = false;

  bool overrides(const std::string& value) {
    const bool echo = expected == value;
    if (echo) expected.reset();
    last = value;
    return std::exchange(given, true) && echo;
  }
};

std::vector<Echo>& echoes() {
  static std::vector<Echo> by_option(job_option_syntax().size());
  return by_option;
}

int take_flag(int index, const char* value, int remote) noexcept {
  try {
    if (echoes().at(static_cast<std::size_t>(index)).overrides(value ? value : "")) return 0;
    const Result<> set = set_flag(parsed_flags(), static_cast<std::size_t>(index), value);
    if (set) return 0;
    ::slurm_error("--%s: %s", job_option_syntax()[static_cast<std::size_t>(index)].flag, set.error().message.c_str());
  } catch (...) {
    ::slurm_error("ecos: an option cannot be read");
  }
  return remote != 0 ? 0 : -1;
}

spank_option option_at(std::size_t index) {
  const JobOptionSyntax& syntax = job_option_syntax()[index];
  // Slurm copies the strings, though it does not declare them const.
  return {const_cast<char*>(syntax.flag), const_cast<char*>(syntax.values),
          const_cast<char*>(syntax.help), index == 0 ? 2 : 1,
          static_cast<int>(index),        take_flag};
}

}  // namespace

Arguments parse_arguments(std::span<char* const> words) {
  Arguments arguments;
  for (const std::string_view word : words) {
    const std::size_t equals = word.find('=');
    const std::string_view key = word.substr(0, equals);
    const std::string value(equals == std::string_view::npos ? "" : word.substr(equals + 1));
    const auto deadline = parse_duration(value, Seconds(0), Seconds(30));
    if (key == "run_dir" && value.starts_with('/')) {
      arguments.run_dir = value;
    } else if (key == "shared_records" && value.starts_with('/')) {
      arguments.shared_records = value;
    } else if (key == "deadline" && deadline) {
      arguments.deadline = *deadline;
    } else if (key == "ask_controller" && parse_bool(value)) {
      arguments.ask_controller = *parse_bool(value);
    } else if (::spank_context() == S_CTX_SLURMD) {
      ::slurm_error(
          "ecos: plugstack.conf: %s is ignored; use run_dir=/PATH, shared_records=/PATH, deadline=2s (up to 30s) "
          "or ask_controller=no",
          quote(word).c_str());
    }
  }
  return arguments;
}

void register_options(spank_t handle) {
  for (std::size_t i = 0; i < job_option_syntax().size(); ++i) {
    spank_option option = option_at(i);
    ::spank_option_register(handle, &option);
  }
}

JobOptions given_flags() { return parsed_flags(); }

void end_component(spank_t handle, bool makes_job) {
  // Unless it runs at allocation, a node's prolog hears only from the first srun, which must tell it the job's options.
  if (makes_job)
    ::setenv(job_options_variable, to_text(JobStart{0, parsed_flags(), given_environment(handle, false)}).c_str(), 1);
  if (const char* flags = std::getenv(job_options_variable)) ::spank_job_control_setenv(handle, "ECOS_FLAGS", flags, 1);
  for (Echo& echo : echoes()) echo = {echo.last, echo.last};
}

std::optional<std::string> variable(spank_t handle, const std::string& name, std::size_t longest) {
  if (::spank_context() != S_CTX_REMOTE) {
    const char* value = std::getenv(name.c_str());
    return value ? std::optional(std::string(std::string_view(value).substr(0, longest))) : std::nullopt;
  }
  std::vector<char> value(longest + 1);
  const spank_err_t result = ::spank_getenv(handle, name.c_str(), value.data(), static_cast<int>(value.size()));
  if (result != ESPANK_SUCCESS && result != ESPANK_NOSPACE) return std::nullopt;
  return value.data();
}

std::optional<std::int64_t> number_variable(spank_t handle, const std::string& name) {
  const auto number = to_integer(variable(handle, name).value_or(""));
  return number >= 0 && number <= UINT32_MAX ? number : std::nullopt;
}

JobOptions given_environment(spank_t handle, bool warn) {
  JobOptions options;
  for (const JobOptionSyntax& syntax : job_option_syntax()) {
    const std::string value = variable(handle, syntax.variable).value_or("");
    const Result<> set = value.empty() ? Result<>() : syntax.set(options, value);
    if (!set && warn) ::slurm_error("ecos: %s is ignored: %s", syntax.variable, set.error().message.c_str());
  }
  return options;
}

}  // namespace ecos::spank
