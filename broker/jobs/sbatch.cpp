// An sbatch script as a job, sized by our own rules. They count only where Slurm cannot be asked.
#include <algorithm>
#include <filesystem>

#include "ecos/broker/jobs/formats.hpp"

namespace ecos::broker::job_files {
namespace {

/// On this many nodes, where zero is any number.
Result<criteria::Amount> amount_on(const slurm::Request& asked, std::int64_t nodes) {
  const std::int64_t per_process = std::max<std::int64_t>(asked.cpus_per_task, 1);
  const std::int64_t per_node = asked.overcommits() ? 1 : asked.tasks_per_node;
  criteria::Amount amount{.nodes = nodes, .whole_nodes = asked.exclusive};
  if (asked.tasks > 0 && !asked.overcommits()) {
    amount.cores = ECOS_TRY(multiply_counts(asked.tasks, per_process));
    amount.cores_per_process = asked.cpus_per_task;
    // sbatch lowers the number of nodes to that of the processes, and a process cannot span nodes.
    amount.nodes = asked.tasks == 1 ? 1 : std::min(nodes, asked.tasks);
    if (per_node > 0 && (amount.nodes == 0 || amount.nodes * per_node == asked.tasks)) {
      amount.cores_per_node = std::min(per_node, asked.tasks) * per_process;
    }
    return amount;
  }
  const bool open = per_node == 0 && (asked.cpus_per_task == 0 || asked.counts_tasks_by_parts());
  if (nodes > 0 && open) return amount;
  amount.nodes = std::max<std::int64_t>(nodes, 1);
  amount.cores_per_node = ECOS_TRY(multiply_counts(std::max<std::int64_t>(per_node, 1), per_process));
  amount.cores = ECOS_TRY(multiply_counts(amount.nodes, amount.cores_per_node));
  return amount;
}

/// A fixed number of processes may need more than the fewest nodes of a range. Otherwise more nodes only cost more,
/// because nothing tells how much sooner the job would end.
Result<std::vector<criteria::Amount>> amounts_of(const slurm::Request& asked) {
  if (asked.node_counts.empty()) return std::vector{ECOS_TRY(amount_on(asked, 0))};
  std::vector<criteria::Amount> amounts;
  for (const std::int64_t nodes : asked.node_counts) {
    if (asked.tasks_per_node > 0 && nodes * asked.tasks_per_node < asked.tasks) continue;
    amounts.push_back(ECOS_TRY(amount_on(asked, nodes)));
    if (nodes >= asked.tasks) break;
  }
  if (amounts.empty()) {
    return bad_input("{} tasks do not fit on {} nodes with {} each; raise --nodes or --ntasks-per-node", asked.tasks,
                     asked.node_counts.back(), asked.tasks_per_node);
  }
  return amounts;
}

}  // namespace

Result<Job> read_sbatch(std::string_view text, const std::string& path, const slurm::Options& later) {
  Result<slurm::Script> script = slurm::read_script(text, later);
  if (!script) return bad_input("{}:{}", printable(path), script.error().message);
  const slurm::Request& first = script->components.front();
  const std::string name = first.name.empty() ? std::filesystem::path(path).filename().string() : first.name;
  JobTask task{.request = {.id = name, .partitions = first.partitions},
               .application = first.tag(),
               .line = 1,
               .program = {.script = script->text},
               .as_written = *script,
               .account = first.account,
               .array = first.array};
  if (first.clusters != Words{"all"}) task.request.sites = first.clusters;
  std::vector<criteria::Kernel> kernels;
  bool alike = true;
  for (const slurm::Request& asked : script->components) {
    const std::string id = script->components.size() == 1 ? "main" : fmt::format("component{}", kernels.size());
    kernels.push_back(kernel_anywhere(id, ECOS_TRY(at(line_place(path, asked.size_line), amounts_of(asked)))));
    task.launches.push_back({id, asked.tasks, asked.tasks_per_node, asked.cpus_per_task, ProcessPer::unstated,
                             asked.node_counts, asked.partitions, asked.others});
    if (asked.time > task.walltime.value_or(Seconds(0))) task.walltime = asked.time;
    if (asked.partitions != first.partitions) task.request.partitions.clear();
    alike = alike && (&asked == &first ||
                      (asked.partitions == first.partitions && asked.demands().empty() && first.demands().empty()));
  }
  add_reservations(task.request, first.reservations);
  add_open_plan(task, std::move(kernels));
  // Components that ask for different nodes each get their own best.
  task.request.plans.front().open = alike;
  for (std::size_t number = 1; const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) break;
    if (after_marker(line, "#QCG")) note_unknown(task, "#QCG in an sbatch script", number);
    ++number;
  }
  return Job{.path = path, .name = name, .tasks = {std::move(task)}, .format = JobFormat::sbatch};
}

}  // namespace ecos::broker::job_files
