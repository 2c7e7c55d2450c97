#include <algorithm>

#include "ecos/broker/slurm/values.hpp"
#include "ecos/broker/submit/script.hpp"

namespace ecos::broker {
namespace {

/// A plugin's options are remembered from one component to the next, so only the first gets these.
void add_whole_job(slurm::Request& out, const PlacedReplica& placed, const SubmittedTask& prepared) {
  const JobTask& task = placed.task;
  const bool several = placed.job.tasks.size() > 1 || !task.sweep.empty();
  const bool is_array = !placed.array.empty();
  out.name = printable(several ? placed.replica.id : placed.job.name).substr(0, 200);
  out.array = placed.array;
  // A #PBS line in the task's commands is not meant for the script around them.
  out.ignore_foreign_directives();
  if (placed.nice > 0) out.set_nice(placed.nice);
  if (!placed.replica.parents.empty()) out.end_if_a_parent_fails();
  if (!task.note.empty()) out.set_comment(printable(placed.replica.fill(task.note)).substr(0, 1000));
  Words addresses;
  for (const std::string& url : task.notify) addresses.push_back(url.substr(url.find(':') + 1));
  if (!addresses.empty()) out.mail_to(addresses);
  if (task.program.output) out.set_output(slurm::output_pattern(prepared.control + "/out", is_array));
  if (task.program.error && !placed.joins_streams())
    out.set_error(slurm::output_pattern(prepared.control + "/err", is_array));
  out.protect_streams(slurm::Request(out), prepared.folder, is_array);
  const auto mode = std::ranges::find(task.program.environment, "ECOS_MODE", &JobVariable::name);
  if (mode != task.program.environment.end()) out.set_mode(placed.replica.fill(mode->value));
  out.set_tag(placed.application);
}

/// Nothing that the script says itself, so that the job is the one that sbatch alone would make.
void add_to_script(slurm::Request& out, const PlacedReplica& placed, const SubmittedTask& prepared) {
  if (placed.array != placed.task.array) out.array = placed.array;
  if (placed.application != placed.task.application) out.set_tag(placed.application);
  out.protect_streams(placed.task.as_written->components.front(), prepared.folder, !placed.array.empty());
}

}  // namespace

Words sbatch_command(const PlacedReplica& placed, const SubmittedTask& prepared) {
  const JobTask& task = placed.task;
  std::vector<slurm::Request> components;
  for (const criteria::Placement& placement : placed.allocation.placements) {
    const KernelTarget target{task,
                              task.request.plans[placed.allocation.plan_index],
                              placed.site,
                              type_of_placement(placed.site, placement),
                              placement.kernel,
                              placement.nodes,
                              placement.cores,
                              placement.cores_per_node,
                              placement.whole_nodes};
    components.push_back(target.request(placed.walltime()));
  }
  (task.as_written ? add_to_script : add_whole_job)(components.front(), placed, prepared);
  return slurm::sbatch_command(std::move(components), placed.site.survey.has_plugin.value_or(true),
                               task.as_written ? task.as_written->components.front().others : slurm::Options());
}

}  // namespace ecos::broker
