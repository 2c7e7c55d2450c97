#include <algorithm>
#include <cmath>

#include "ecos/broker/submit/script.hpp"

namespace ecos::broker {
namespace {

class SbatchWords {
 public:
  template <class Value>
  void add(std::string_view name, const Value& value) {
    list.push_back(fmt::format("--{}={}", name, value));
  }

  /// Removes an option, and gives its last value.
  std::optional<std::string> take(std::string_view name) {
    const std::string start = fmt::format("--{}=", name);
    std::optional<std::string> value;
    std::erase_if(list, [&](const std::string& word) {
      if (word.starts_with(start)) value = word.substr(start.size());
      return word.starts_with(start);
    });
    return value;
  }

  std::vector<std::string> list;
};

std::string sbatch_time_limit(Seconds limit) {
  const auto seconds = static_cast<std::int64_t>(std::ceil(limit.count()));
  const std::string days = seconds >= 86400 ? fmt::format("{}-", seconds / 86400) : "";
  return fmt::format("{}{:02}:{:02}:{:02}", days, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

void add_size_as_written(SbatchWords& out, const KernelLaunch& launch, const criteria::Placement& placement) {
  if (!launch.node_counts.empty()) out.add("nodes", placement.nodes);
  if (launch.processes > 0) out.add("ntasks", launch.processes);
  if (launch.processes_per_node > 0) out.add("ntasks-per-node", launch.processes_per_node);
  if (launch.cores_per_process > 0) out.add("cpus-per-task", launch.cores_per_process);
}

void add_size_as_placed(SbatchWords& out, const PlacedReplica& placed, const criteria::Placement& placement) {
  const KernelLaunch& launch = placed.launch_of(placement);
  const std::int64_t nodes = placement.nodes;
  const std::int64_t node_cores = (placement.cores + nodes - 1) / nodes;
  std::int64_t each = std::clamp<std::int64_t>(launch.cores_per_process, 1, node_cores);
  std::int64_t per_node = placement.cores_per_node / each;
  out.add("nodes", nodes);
  if (launch.process_per == ProcessPer::core) {
    const auto& members = placed.site.details_of(type_of_placement(placed.site, placement)).members;
    each = std::min(members.empty() ? 1 : placed.site.nodes[members.front()].threads_per_core, node_cores);
    per_node = placement.cores_per_node / each;
    out.add("ntasks-per-core", 1);
  } else if (launch.process_per != ProcessPer::unstated) {
    per_node = 1;
    if (launch.process_per == ProcessPer::socket) {
      out.add("ntasks-per-socket", 1);
      const auto sockets = placed.facts.sockets.find(placement.node_type);
      if (sockets == placed.facts.sockets.end()) return;
      per_node = std::min(sockets->second, node_cores);
    }
    each = node_cores / per_node;
  } else if (per_node > 0 && launch.processes_per_node > 0 &&
             placed.task.request.plans[placed.allocation.plan_index].open) {
    per_node = launch.processes_per_node;
  }
  const bool uneven = placement.cores < nodes * placement.cores_per_node && launch.process_per <= ProcessPer::core;
  out.add("ntasks", per_node > 0 && !uneven ? nodes * per_node : std::max(placement.cores / each, nodes));
  if (per_node > 0) out.add("ntasks-per-node", per_node);
  if (each > 1) out.add("cpus-per-task", each);
  if (per_node > std::max(node_cores, placement.cores_per_node)) out.list.emplace_back("--overcommit");
}

void add_passed_option(SbatchWords& out, const SbatchOption& option) {
  if (option.value || option.name == "ecos") {
    out.add(option.name, option.value.value_or("on"));
  } else {
    out.list.push_back("--" + option.name);
  }
}

void add_target(SbatchWords& out, const PlacedReplica& placed, const criteria::Placement& placement) {
  SbatchWords site{placed.site.sbatch_target(type_of_placement(placed.site, placement))};
  if (!placed.task.account.empty()) {
    site.take("account");
    site.add("account", placed.task.account);
  }
  if (!placement.reservation.empty()) site.add("reservation", placement.reservation);
  // The job's own options narrow the site's choice of nodes, and do not replace it.
  if (const auto own = out.take("constraint")) {
    const auto features = site.take("constraint");
    const bool bare_choice = own->find('|') != std::string::npos && own->find_first_of("[(") == std::string::npos;
    out.add("constraint",
            features ? fmt::format(fmt::runtime(bare_choice ? "{}&({})" : "{}&{}"), *features, *own) : *own);
  }
  if (const auto own = out.take("exclude")) {
    const auto others = site.take("exclude");
    out.add("exclude", others ? *others + ',' + *own : *own);
  }
  out.list.insert(out.list.begin(), site.list.begin(), site.list.end());
}

/// A plugin's options are remembered from one component to the next, so only the first gets the defaults.
void add_whole_job(SbatchWords& out, const PlacedReplica& placed, const std::string& control) {
  const JobTask& task = placed.task;
  const bool several = placed.job.tasks.size() > 1 || !task.sweep.empty();
  out.add("job-name", printable(several ? placed.replica.id : placed.job.name).substr(0, 200));
  if (!task.array.empty()) out.add("array", task.array);
  if (placed.nice > 0) out.add("nice", placed.nice);
  if (!placed.replica.parents.empty()) out.add("kill-on-invalid-dep", "yes");
  if (!task.note.empty()) out.add("comment", printable(placed.replica.fill(task.note)).substr(0, 1000));
  std::vector<std::string> addresses;
  for (const std::string& url : task.notify) addresses.push_back(url.substr(url.find(':') + 1));
  if (!addresses.empty()) {
    out.add("mail-user", join(addresses, ","));
    out.add("mail-type", "BEGIN,END,FAIL");
  }
  const char* element = task.array.empty() ? "" : ".%a";
  if (task.program.output) out.add("output", fmt::format("{}/out{}", control, element));
  if (task.program.error && !placed.joins_streams()) out.add("error", fmt::format("{}/err{}", control, element));
  const auto mode = std::ranges::find(task.program.environment, "ECOS_MODE", &JobVariable::name);
  out.add("ecos", mode == task.program.environment.end() ? "on" : placed.replica.fill(mode->value));
}

SbatchWords sbatch_component(const PlacedReplica& placed, std::size_t index, const std::string& control) {
  const criteria::Placement& placement = placed.allocation.placements[index];
  const KernelLaunch& launch = placed.launch_of(placement);
  SbatchWords out;
  if (placed.job.format == JobFormat::sbatch && placed.task.request.plans[placed.allocation.plan_index].open) {
    add_size_as_written(out, launch, placement);
  } else {
    add_size_as_placed(out, placed, placement);
  }
  if (placement.whole_nodes) out.list.emplace_back("--exclusive");
  if (const auto limit = placed.walltime()) out.add("time", sbatch_time_limit(*limit));
  if (index == 0) add_whole_job(out, placed, control);
  for (const SbatchOption& option : launch.options) add_passed_option(out, option);
  if (const auto mode = out.take("ecos")) out.add("ecos", *mode);
  if (const auto own = out.take("ecos-tag"); own || index == 0) {
    out.add("ecos-tag", index == 0 ? placed.application : *own);
  }
  add_target(out, placed, placement);
  return out;
}

}  // namespace

std::vector<std::string> sbatch_command(const PlacedReplica& placed, const std::string& control) {
  constexpr std::array<std::pair<const char*, const char*>, 5> variables{{{"ecos", "ECOS_MODE"},
                                                                          {"ecos-tag", "ECOS_TAG"},
                                                                          {"ecos-max-slowdown", "ECOS_MAX_SLOWDOWN"},
                                                                          {"ecos-counters", "ECOS_COUNTERS"},
                                                                          {"ecos-report", "ECOS_REPORT"}}};
  std::vector<std::string> front;
  std::vector<std::string> command{"sbatch", "--parsable"};
  for (std::size_t i = 0; i < placed.allocation.placements.size(); ++i) {
    SbatchWords component = sbatch_component(placed, i, control);
    for (const auto& [option, variable] : variables) {
      const auto value = placed.facts.has_plugin ? std::nullopt : component.take(option);
      if (value && i == 0) front.push_back(fmt::format("{}={}", variable, *value));
    }
    if (i > 0) command.emplace_back(":");
    command.insert(command.end(), component.list.begin(), component.list.end());
  }
  if (!front.empty()) front.insert(front.begin(), "env");
  command.insert(command.begin(), front.begin(), front.end());
  return command;
}

}  // namespace ecos::broker
