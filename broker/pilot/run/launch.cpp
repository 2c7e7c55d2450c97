#include "ecos/broker/pilot/run/launch.hpp"

#include <filesystem>

#include "ecos/broker/shell/variables.hpp"

namespace ecos::broker {
namespace {

std::string redirections(const TaskLaunch& launch) {
  if (launch.ranks)
    return launch.error.empty() || launch.error == launch.output ? "" : "exec 2>>" + shell_quote(launch.error) + '\n';
  std::string text = "exec >" + shell_quote(launch.output.empty() ? "/dev/null" : launch.output);
  if (!launch.error.empty()) text += launch.error == launch.output ? " 2>&1" : " 2>" + shell_quote(launch.error);
  if (!launch.input.empty()) text += " <" + shell_quote(launch.input);
  return text + " || exit\n";
}

}  // namespace

TaskLaunch prepare_launch(const TaskGraph& graph, const TaskStart& start, const std::string& root,
                          std::int64_t slurm_job) {
  const PilotJob& job = graph.job_of(start.task);
  const Execution& execution = job.execution;
  const std::int64_t iteration = graph.iteration_of(start.task);
  Words nodes;
  Words counts;
  for (const slurm::Share& share : start.shares) {
    nodes.push_back(share.node);
    counts.push_back(std::to_string(share.cores));
  }
  const Variables variables{{"it", std::to_string(iteration)},
                            {"itval", job.value_at(iteration)},
                            {"its", std::to_string(job.count)},
                            {"it_start", std::to_string(job.first)},
                            {"it_stop", std::to_string(job.first + job.count)},
                            {"jname", job.task_name(iteration)},
                            {"uniq", fmt::format("{}-{}", slurm_job, start.task)},
                            {"ncores", std::to_string(cores_in(start.shares))},
                            {"nnodes", std::to_string(nodes.size())},
                            {"nlist", join(nodes, ",")},
                            {"root_wd", root}};
  const auto fill = [&](const std::string& text) { return fill_variables(text, variables); };
  const std::filesystem::path folder = std::filesystem::path(root) / fill(execution.folder);
  Words folders{"mkdir", "-p", folder};
  const auto stream = [&](const std::string& name) {
    return name.empty() ? std::filesystem::path() : folder / fill(name);
  };
  TaskLaunch launch{job.task_name(iteration), start.shares,           job.shape.ranks, "", stream(execution.input),
                    stream(execution.output), stream(execution.error)};
  for (const std::filesystem::path path : {launch.output, launch.error}) {
    if (!path.empty() && path.parent_path() / "" != folder / "") folders.push_back(path.parent_path());
  }

  std::string& text = launch.commands;
  if (folders.size() > 3 || !execution.folder.empty()) text += shell_line(folders) + " || exit\n";
  text += fmt::format("cd {} || exit\n{}", shell_quote(folder.string()), redirections(launch));
  if (launch.ranks && !launch.error.empty() && launch.error == launch.output) text += "exec 2>&1\n";
  if (!launch.ranks && !job.shape.threads) text += slurm::pose_as_job(start.shares);
  const std::string& cores = variables.at("ncores");
  Words exports{"export",
                "ECOS_TASK=" + launch.name,
                "QCG_PM_NPROCS=" + cores,
                "QCG_PM_NTASKS=" + cores,
                "QCG_PM_NNODES=" + variables.at("nnodes"),
                "QCG_PM_NODELIST=" + variables.at("nlist"),
                "QCG_PM_TASKS_PER_NODE=" + join(counts, ","),
                "QCG_PM_STEP_ID=" + variables.at("uniq")};
  if (job.shape.threads) exports.push_back("OMP_NUM_THREADS=" + counts.front());
  for (const auto& [name, value] : execution.environment) exports.push_back(fmt::format("{}={}", name, fill(value)));
  text += shell_line(exports) + '\n';
  if (!execution.modules.empty()) text += "type module >/dev/null 2>&1 || . /etc/profile\n";
  for (const std::string& name : execution.modules)
    text += fmt::format("module load {} || exit\n", shell_quote(fill(name)));
  if (!execution.venv.empty())
    text += fmt::format(". {} || exit\n", shell_quote((folder / fill(execution.venv) / "bin/activate").string()));

  Words command;
  // Slurm's own limits count in minutes.
  if (job.limit) command = {"timeout", "--kill-after=10", fmt::format("{:.3f}", std::max(job.limit->count(), 0.001))};
  if (!execution.script.empty()) command.insert(command.end(), {"bash", "--norc", "-c", fill(execution.script)});
  for (const std::string& word : execution.command) command.push_back(fill(word));
  // timeout leads a process group, in which the task may have left something running.
  text += job.limit ? fmt::format(R"sh({} <&0 &
wait $!; status=$?
for _ in {{1..{}}}; do kill -0 -- -$! 2>/dev/null || exit $status; sleep 0.1; done
kill -- -$! 2>/dev/null; exit $status)sh",
                                  shell_line(command), 10 * leftovers_grace.count())
                    : "exec -- " + shell_line(command);
  return launch;
}

}  // namespace ecos::broker
