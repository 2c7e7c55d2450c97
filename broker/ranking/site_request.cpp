#include "ecos/broker/ranking/site_request.hpp"

#include <algorithm>

namespace ecos::broker {
namespace {

void add_size_as_placed(slurm::Request& out, const KernelTarget& target) {
  const KernelLaunch& launch = launch_of(target.task, target.kernel);
  const auto& members = target.site.details_of(target.type).members;
  const slurm::Node node = members.empty() ? slurm::Node() : target.site.survey.nodes[members.front()];
  const std::int64_t nodes = target.nodes;
  const std::int64_t node_cores = (target.cores + nodes - 1) / nodes;
  std::int64_t each = std::clamp<std::int64_t>(launch.cores_per_process, 1, node_cores);
  std::int64_t per_node = target.cores_per_node / each;
  out.node_counts = {nodes};
  if (launch.process_per == ProcessPer::core) {
    each = std::min(node.threads_per_core, node_cores);
    per_node = target.cores_per_node / each;
    out.one_task_per_core();
  } else if (launch.process_per != ProcessPer::unstated) {
    per_node = 1;
    if (launch.process_per == ProcessPer::socket) {
      out.one_task_per_socket();
      if (node.sockets == 0) return;
      per_node = std::min(node.sockets, node_cores);
    }
    each = node_cores / per_node;
  } else if (per_node > 0 && launch.processes_per_node > 0 && target.plan.open) {
    per_node = launch.processes_per_node;
  }
  const bool uneven = target.cores < nodes * target.cores_per_node && launch.process_per <= ProcessPer::core;
  out.tasks = per_node > 0 && !uneven ? nodes * per_node : std::max(target.cores / each, nodes);
  out.tasks_per_node = per_node;
  if (each > 1) out.cpus_per_task = each;
  if (per_node > std::max(node_cores, target.cores_per_node)) out.overcommit();
}

}  // namespace

const KernelLaunch& launch_of(const JobTask& task, std::string_view kernel) {
  static const KernelLaunch none;
  const auto found = std::ranges::find(task.launches, kernel, &KernelLaunch::kernel);
  return found == task.launches.end() ? none : *found;
}

slurm::Request KernelTarget::own() const {
  const KernelLaunch& launch = launch_of(task, kernel);
  if (task.as_written) return task.as_written->components.at(static_cast<std::size_t>(&launch - task.launches.data()));
  slurm::Request asked{.account = task.account, .others = launch.options};
  const auto reservation = std::ranges::find_if(task.request.reservations, [&](const criteria::Reservation& each) {
    return each.site.empty() || each.site == site.site.name;
  });
  if (reservation != task.request.reservations.end()) asked.reservations = {reservation->name};
  return asked;
}

slurm::Request KernelTarget::request(std::optional<Seconds> walltime) const {
  const slurm::Request asked = own();
  slurm::Request out;
  if (task.as_written) {
    for (const slurm::Option& option : task.overrides) std::ignore = out.apply(option);
  } else {
    out = asked;
    add_size_as_placed(out, *this);
    out.exclusive = whole_nodes;
    out.time = walltime;
  }
  site.aim_at(type, asked, out);
  return out;
}

std::optional<Seconds> walltime_of(const JobTask& task, const criteria::Plan& plan, std::optional<Seconds> most) {
  if (task.as_written || plan.open || (plan.time <= Seconds(0) && !task.walltime)) return task.walltime;
  const Seconds limit = std::max(plan.time, task.walltime.value_or(Seconds(0)));
  return std::min(limit, most.value_or(limit));
}

Words demands_of(const JobTask& task) {
  std::set<std::string> all;
  const auto add = [&](const Words& some) { all.insert(some.begin(), some.end()); };
  for (const KernelLaunch& launch : task.launches) add(slurm::Request{.others = launch.options}.demands());
  if (task.as_written) {
    for (const slurm::Request& component : task.as_written->components) add(component.demands());
    add(task.as_written->foreign_demands);
  }
  return {all.begin(), all.end()};
}

}  // namespace ecos::broker
