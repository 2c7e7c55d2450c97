#include "ecos/broker/submit/script.hpp"

#include <algorithm>
#include <filesystem>

namespace ecos::broker {
namespace {

/// Slurm forgets a job within minutes, so the script leaves its own traces. TERM comes at a cancellation or the time
/// limit, and reaches the program too.
constexpr std::string_view script_traces = R"sh(echo "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}" >"$ecos_control/started"
ecos_element=${SLURM_ARRAY_TASK_ID:-0} ecos_start=$(date +%s) ecos_stopped=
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

std::string quote_unless_plain(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return c < 128 &&
           (std::isalnum(c) != 0 || std::string_view("-_=:,./%+").find(static_cast<char>(c)) != std::string_view::npos);
  };
  return !word.empty() && std::ranges::all_of(word, plain) ? std::string(word) : shell_quote(word);
}

std::string script_exports(const PlacedReplica& placed) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (is_shell_name(name)) text += fmt::format("export {}={}\n", name, shell_quote(value));
  };
  if (placed.job.format != JobFormat::sbatch) {
    for (const auto& [name, value] : placed.replica.variables) add(name, value);
  }
  if (!placed.task.array.empty()) text += "export DRMAA_ARRAY_TASK_ID=$SLURM_ARRAY_TASK_ID\n";
  std::vector<std::string> kernels;
  bool bound = false;
  for (const criteria::Placement& placement : placed.allocation.placements) {
    kernels.push_back(placement.kernel);
    bound = bound || placed.launch_of(placement).process_per != ProcessPer::unstated;
  }
  if (kernels.size() > 1) add("ECOS_KERNELS", join(kernels, " "));
  if (bound) add("SLURM_CPU_BIND", "cores");
  if (bound && kernels.size() == 1) {
    text += "export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1} OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}\n";
  }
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
    if (placements.size() == 1 && placed.launch_of(placements[0]).process_per != ProcessPer::unstated) text = "srun ";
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

}  // namespace

bool is_shell_name(std::string_view name) {
  const auto fits = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); };
  return !name.empty() && std::ranges::all_of(name, fits) && (name.front() < '0' || name.front() > '9');
}

const KernelLaunch& PlacedReplica::launch_of(const criteria::Placement& placement) const {
  static const KernelLaunch none;
  const auto found = std::ranges::find(task.launches, placement.kernel, &KernelLaunch::kernel);
  return found == task.launches.end() ? none : *found;
}

std::optional<Seconds> PlacedReplica::walltime() const {
  const criteria::Plan& plan = task.request.plans[allocation.plan_index];
  if (plan.open || (plan.time <= Seconds(0) && !task.walltime)) return task.walltime;
  Seconds limit = std::max(plan.time, task.walltime.value_or(Seconds(0)));
  for (const criteria::Placement& placement : allocation.placements) {
    limit = std::min(limit, type_of_placement(site, placement).max_time.value_or(limit));
  }
  return limit;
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
  for (const std::string& word : prepared.command) text += ' ' + quote_unless_plain(printable(word));
  text += fmt::format("\necos_control={}\n{}", shell_quote(prepared.control), script_traces);
  if (!placed.task.extends.empty())
    text += "[ ! -d \"$ecos_control/in\" ] || cp -Rf \"$ecos_control/in/.\" . || exit\n";
  text += script_exports(placed);
  for (const std::string& name : program.modules) {
    text += fmt::format("module load {} || exit\n", shell_quote(placed.replica.fill(name)));
  }
  text += script_hook(placed, program.preprocess, "exit");
  if (program.input) text += fmt::format("exec <{} || exit\n", shell_quote(placed.name_of(*program.input)));
  const bool relays =
      std::ranges::any_of(prepared.command, [](const auto& word) { return word.starts_with("--signal="); });
  text += script_program(placed);
  text += relays ? script_relay : "\necos_status=$?\n";
  text += script_hook(placed, program.postprocess, "ecos_status=$?");
  return text + "exit $ecos_status\n";
}

}  // namespace ecos::broker
