#include "ecos/broker/submit/transfers.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace ecos::broker {
namespace {

struct TransferLister {
  const PlacedReplica& placed;
  SubmittedTask& prepared;
  Obstacles& obstacles;

  void refuse(const StagedFile& file, const std::string& text) const {
    obstacles.add(file.line, file.location + file.name, text);
  }

  std::optional<std::string> here(const StagedFile& file, const std::string& location) const {
    if (const auto path = local_path_of(placed.job, location)) return std::filesystem::absolute(*path);
    const std::size_t scheme = location.find("://");
    refuse(file,
           scheme == std::string::npos
               ? "the file has no location; give a path"
               : fmt::format("the transfer scheme {} is not supported; copy the file yourself, and give a local path",
                             quote(location.substr(0, scheme))));
    return std::nullopt;
  }

  bool stays_inside(const StagedFile& file, const std::filesystem::path& name) const {
    const bool inside = name.is_relative() && std::ranges::none_of(name, [](const auto& part) { return part == ".."; });
    if (!inside) refuse(file, quote(name.string()) + " leads out of the working folder; give a name within it");
    return inside;
  }

  void stage_in(const StagedFile& file, bool executable) const {
    const auto path = here(file, placed.replica.fill(file.location.empty() ? file.name : file.location));
    const std::string name = placed.name_of(file);
    if (!path || !stays_inside(file, name)) return;
    std::error_code error;
    const bool folder = std::filesystem::is_directory(*path, error);
    if ((!folder && !std::filesystem::is_regular_file(*path, error)) || ::access(path->c_str(), R_OK) != 0) {
      refuse(file, fmt::format("{} is no file or folder that can be read; correct the path", printable(*path)));
      return;
    }
    // The parent must not see what is meant for the task that extends it.
    const std::string into = placed.task.extends.empty() ? prepared.folder : prepared.control + "/in";
    prepared.stage_in.push_back({*path, into + '/' + name, folder, executable || ::access(path->c_str(), X_OK) == 0});
  }

  void stage_out(const StagedFile& file) const {
    std::string name = file.folder && file.name.empty() ? "." : placed.replica.fill(file.name);
    if (name.empty()) name = placed.name_of(file);
    const auto path = here(file, file.location.empty() ? name : placed.replica.fill(file.location));
    if (path && stays_inside(file, name))
      prepared.stage_out.push_back({*path, prepared.folder + '/' + name, file.folder});
  }

  void stream(const StagedFile& file, const char* name) const {
    auto path = here(file, placed.replica.fill(file.location.empty() ? file.name : file.location));
    if (!path) return;
    if (file.folder) {
      *path += fmt::format("/{}.{}.{}", placed.replica.fill("${JOB_ID}"), plain_file_name(placed.replica.id), name);
    }
    prepared.stage_out.push_back(
        {.here = *path, .there = prepared.control + '/' + name, .per_element = !placed.task.array.empty()});
  }
};

bool script_has_commands(std::string_view script) {
  return std::ranges::any_of(words(script, "\n"),
                             [](std::string_view line) { return !trim(line).empty() && !trim(line).starts_with('#'); });
}

}  // namespace

void Obstacles::add_task(const Job& job, const JobTask& task) {
  const auto refuse = [&](std::size_t line, const std::string& what, std::string_view remedy) {
    add(line, what, fmt::format("{} is not supported; {}", printable(what), remedy));
  };
  for (const NotUnderstood& each : task.not_understood) refuse(each.line, each.what, "remove it");
  for (const TaskParent& parent : task.parents) {
    if (lower_case(parent.state) != "finished")
      refuse(parent.line, "the trigger state " + quote(parent.state), "use FINISHED");
  }
  for (const std::string& url : task.notify) {
    if (!url.starts_with("mailto:")) refuse(task.line, "notifying " + quote(url), "use mailto:ADDRESS");
  }
  for (const KernelLaunch& launch : task.launches) {
    for (const slurm::Option& option : slurm::Request{.others = launch.options}.clashes())
      refuse(option.line, "--" + option.name, "remove it");
  }
  const JobProgram& program = task.program;
  for (const JobVariable& variable : program.environment) {
    if (!is_shell_name(variable.name))
      refuse(task.line, "the variable " + quote(variable.name), "use letters, digits and _");
  }
  if (!program.version.empty())
    refuse(task.line, "the application's version " + quote(program.version), "load a module");
  const bool named = program.executable || !program.application.empty();
  if (named && script_has_commands(program.script)) refuse(task.line, "a script beside a program", "keep one of them");
  if (!named && job.format != JobFormat::sbatch && !script_has_commands(program.script)) {
    refuse(task.line, "a task with nothing to run", "give it commands, an executable or an application");
  }
}

std::vector<std::string> Obstacles::lines(const Job& job) const {
  std::vector<std::string> lines;
  for (const auto& [key, text] : found_)
    lines.push_back(key.first == 0 ? text : place_in(job, key.first) + ": " + text);
  return lines;
}

void list_transfers(const PlacedReplica& placed, SubmittedTask& prepared, Obstacles& obstacles) {
  const TransferLister lister{placed, prepared, obstacles};
  const JobProgram& program = placed.task.program;
  for (const StagedFile& file : placed.task.stage_in) lister.stage_in(file, false);
  if (program.executable && !program.executable->location.empty()) lister.stage_in(*program.executable, true);
  if (program.input && !program.input->location.empty()) lister.stage_in(*program.input, false);
  if (program.output) lister.stream(*program.output, "out");
  if (program.error && !placed.joins_streams()) lister.stream(*program.error, "err");
  for (const StagedFile& file : placed.task.stage_out) lister.stage_out(file);
}

}  // namespace ecos::broker
