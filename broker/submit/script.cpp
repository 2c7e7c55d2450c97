#include "ecos/broker/submit/script.hpp"

#include <algorithm>
#include <filesystem>

#include "ecos/broker/slurm/queueing.hpp"

namespace ecos::broker {
namespace {

/// Slurm forgets a job within minutes, so the script leaves its own traces. TERM comes at a cancellation or the time
/// limit, and reaches the program too.
constexpr std::string_view script_traces = R"sh(echo "$ecos_job" >"$ecos_control/started"
ecos_element=${ecos_index:-0} ecos_start=$(date +%s) ecos_stopped=
trap 'ecos_stopped=143' TERM
trap 'echo "${ecos_stopped:-$?} $(($(date +%s) - ecos_start))" >"$ecos_control/exit.$ecos_element"' EXIT
)sh";

/// For --signal=B:, which goes to the batch shell alone.
constexpr std::string_view script_relay = R"( <&0 &
ecos_child=$!
for ecos_signal in HUP INT QUIT USR1 USR2 ALRM URG XCPU TERM; do
  trap "ecos_relayed=1; kill -s $ecos_signal $ecos_child" $ecos_signal
done
while ecos_relayed=; wait $ecos_child; ecos_status=$?; [ -n "$ecos_relayed" ]; do :; done
)";

std::string script_exports(const PlacedReplica& placed) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (is_shell_name(name)) text += fmt::format("export {}={}\n", name, shell_quote(value));
  };
  if (placed.job.format != JobFormat::sbatch) {
    for (const auto& [name, value] : placed.replica.variables) add(name, value);
  }
  if (!placed.task.array.empty()) text += "export DRMAA_ARRAY_TASK_ID=$ecos_index\n";
  std::vector<std::string> kernels;
  bool bound = false;
  for (const criteria::Placement& placement : placed.allocation.placements) {
    kernels.push_back(placement.kernel);
    bound = bound || launch_of(placed.task, placement.kernel).process_per != ProcessPer::unstated;
  }
  if (kernels.size() > 1) add("ECOS_KERNELS", join(kernels, " "));
  if (bound) text += slurm::bind_tasks;
  if (bound && kernels.size() == 1) text += slurm::fill_cores_with_threads;
  for (const JobVariable& variable : placed.task.program.environment) {
    add(variable.name, placed.replica.fill(variable.value));
  }
  return text;
}

/// A file in the working folder, or else a line of the user's shell code.
std::string script_hook(const PlacedReplica& placed, const std::string& hook, std::string_view on_failure) {
  if (hook.empty()) return "";
  return fmt::format("if [ -f {0} ]; then bash ./{0}; else eval {1}; fi || {2}\n",
                     shell_quote(placed.replica.fill(hook)), shell_quote(hook), on_failure);
}

/// As the kernel reads a first line: the interpreter, and the rest as one word.
std::string script_interpreter(std::string_view body) {
  const std::string_view line = body.starts_with("#!") ? trim(body.substr(2, body.find('\n') - 2)) : "";
  if (line.empty()) return "bash";
  const std::size_t end = std::min(line.find_first_of(" \t"), line.size());
  const std::string_view rest = trim(line.substr(end));
  return shell_quote(line.substr(0, end)) + (rest.empty() ? "" : ' ' + shell_quote(rest));
}

/// Ends without a line break.
std::string script_program(const PlacedReplica& placed) {
  const JobProgram& program = placed.task.program;
  const auto& placements = placed.allocation.placements;
  std::string text;
  if (program.executable || !program.application.empty()) {
    if (placements.size() == 1 && launch_of(placed.task, placements[0].kernel).process_per != ProcessPer::unstated)
      text = fmt::format("{} ", slurm::launcher);
    const std::string name = program.executable ? placed.name_of(*program.executable) : "";
    const char* start = name.starts_with('/') ? "" : "./";
    text += program.executable ? shell_quote(start + name)
                               : fmt::format("\"$(PATH=$PATH:. type -P -- {0} || printf %s {0})\"",
                                             shell_quote(placed.replica.fill(program.application)));
  } else {
    text = fmt::format(
        "printf %s {} >\"$ecos_control/body.$ecos_element\" || exit\n{} \"$ecos_control/body.$ecos_element\"",
        shell_quote(program.script), script_interpreter(program.script));
  }
  for (const std::string& argument : program.arguments) text += ' ' + shell_quote(placed.replica.fill(argument));
  return text;
}

/// The program becomes the one task of a pilot's request file.
std::string script_pilot(const PlacedReplica& placed) {
  const PilotLaunch& pilot = *placed.task.pilot;
  const Json macro{
      {"name", "macro"},
      {"attributes", {{"adds_tasks", true}}},
      {"resources", {{"numCores", pilot.macro_cores}}},
      {"execution", {{"script", script_program(placed)}, {"stdout", "macro.out"}, {"stderr", "macro.err"}}}};
  const Json request{{"request", "submit"}, {"jobs", Json::array({macro})}};
  return fmt::format(
      "export ecos_control ecos_element ECOS_MICRO_MIN={} ECOS_MICRO_MAX={}\n"
      "printf %s {} >\"requests$ecos_index.json\" || exit\n"
      "ecos-broker pilot \"requests$ecos_index.json\" --svg \"utilisation$ecos_index.svg\"",
      pilot.least_micro_cores, pilot.most_micro_cores, shell_quote(to_text(Json::array({request}))));
}

}  // namespace

std::optional<Seconds> PlacedReplica::walltime() const {
  std::optional<Seconds> most;
  for (const criteria::Placement& placement : allocation.placements) {
    if (const auto own = type_of_placement(site, placement).max_time) most = std::min(*own, most.value_or(*own));
  }
  return walltime_of(task, task.request.plans[allocation.plan_index], most);
}

std::string PlacedReplica::name_of(const StagedFile& file) const {
  std::string location = replica.fill(file.location);
  while (location.size() > 1 && location.ends_with('/')) location.pop_back();
  std::string base = std::filesystem::path(location).filename();
  if (base == "..") base = ".";
  const std::string name = replica.fill(file.name);
  if (name.empty()) return base;
  return !file.folder && (name == "." || name.ends_with('/')) ? std::string(std::filesystem::path(name) / base) : name;
}

bool PlacedReplica::joins_streams() const {
  const JobProgram& program = task.program;
  return program.output && program.error && !program.output->folder && !program.error->folder &&
         program.output->location == program.error->location && program.output->name == program.error->name;
}

std::string batch_script(const PlacedReplica& placed, const SubmittedTask& prepared) {
  const JobProgram& program = placed.task.program;
  // Only a login shell knows `module`.
  std::string text = program.modules.empty() ? "#!/bin/bash\n#" : "#!/bin/bash -l\n#";
  text += fmt::format(" {}\necos_control={} ecos_job={} ecos_index={}\n{}", printable(shell_line(prepared.command)),
                      shell_quote(prepared.control), slurm::own_job_id, slurm::own_element, script_traces);
  if (!placed.task.extends.empty())
    text += "[ ! -d \"$ecos_control/in\" ] || cp -Rf \"$ecos_control/in/.\" . || exit\n";
  text += script_exports(placed);
  for (const std::string& name : program.modules) {
    text += fmt::format("module load {} || exit\n", shell_quote(placed.replica.fill(name)));
  }
  text += script_hook(placed, program.preprocess, "exit");
  if (program.input) text += fmt::format("exec <{} || exit\n", shell_quote(placed.name_of(*program.input)));
  const auto takes_signals = [](const KernelLaunch& launch) {
    return slurm::Request{.others = launch.options}.takes_signals();
  };
  const bool relays = std::ranges::any_of(placed.task.launches, takes_signals) ||
                      program.script.find("#ECOS checkpoint") != std::string::npos;
  text += placed.task.pilot ? script_pilot(placed) : script_program(placed);
  text += relays ? script_relay : "\necos_status=$?\n";
  text += script_hook(placed, program.postprocess, "ecos_status=$?");
  return text + "exit $ecos_status\n";
}

}  // namespace ecos::broker
