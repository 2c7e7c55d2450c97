#include <algorithm>
#include <filesystem>

#include "ecos/broker/jobs/duration.hpp"
#include "ecos/broker/jobs/formats.hpp"
#include "ecos/broker/jobs/sbatch_options.hpp"

namespace ecos::broker::job_files {
namespace {

constexpr std::size_t most_components = 128;

/// A job, or one component of a heterogeneous job.
struct Component {
  KernelLaunch launch;
  bool exclusive = false;
  std::optional<Seconds> time;
  /// Of the last option that gave a size.
  std::size_t line = 1;
};

struct SbatchScript {
  std::string name;
  JobTask task;
  std::vector<std::string> reservations;
  std::vector<Component> components = std::vector<Component>(1);
};

/// "2k" is 2048.
Result<std::int64_t> node_count(std::string_view text) {
  const std::string lower = lower_case(text);
  if (!lower.ends_with('k') && !lower.ends_with('m')) return parse_count(text);
  const std::int64_t count = ECOS_TRY(parse_count(text.substr(0, text.size() - 1)));
  return multiply_counts(count, lower.ends_with('k') ? 1024 : 1024 * 1024);
}

/// "2", "2-4", "2-8:2" or "2,4,8". After its first sixteen counts, a range goes on by doubling.
Result<std::vector<std::int64_t>> node_counts(std::string_view text) {
  constexpr std::size_t most_ranges = 64;
  const auto ranges = split(text, ',');
  std::vector<std::int64_t> counts;
  for (const std::string_view range : ranges) {
    const auto stepped = split(range, ':');
    const auto ends = split(stepped[0], '-');
    if (ranges.size() > most_ranges || ends.size() > 2 || stepped.size() > ends.size() || ends[0].empty()) {
      return bad_input("{} is not a number of nodes; write it as 2 or 2-4", quote(text));
    }
    const std::int64_t least = ECOS_TRY(node_count(ends.front()));
    const std::int64_t most = ECOS_TRY(node_count(ends.back()));
    const std::int64_t step = stepped.size() == 2 ? ECOS_TRY(parse_count(stepped[1])) : 1;
    if (most < least) return bad_input("{} runs backwards; write the smaller number first", quote(range));
    const std::int64_t steps = (most - least) / step;
    for (std::int64_t i = 0; i < steps; i += i < 16 ? 1 : i) counts.push_back(least + i * step);
    counts.push_back(least + steps * step);
  }
  std::ranges::sort(counts);
  counts.erase(std::ranges::unique(counts).begin(), counts.end());
  return counts;
}

std::vector<std::string> listed_names(std::string_view list) {
  std::vector<std::string> names;
  add_names(names, list);
  return names;
}

/// False if the option does not give a size.
Result<bool> apply_size(Component& component, const std::string& name, const std::string& value) {
  if (name == "nodes") {
    component.launch.node_counts = ECOS_TRY(node_counts(value));
  } else if (name == "ntasks") {
    component.launch.processes = ECOS_TRY(node_count(value));
  } else if (name == "ntasks-per-node") {
    component.launch.processes_per_node = ECOS_TRY(parse_count(value));
  } else if (name == "cpus-per-task") {
    component.launch.cores_per_process = ECOS_TRY(parse_count(value));
  } else {
    return false;
  }
  return true;
}

Result<> apply_option(SbatchScript& script, const SbatchOption& option) {
  Component& component = script.components.back();
  const std::string& name = option.name;
  const std::string value = option.value.value_or("");
  if (ECOS_TRY(apply_size(component, name, value))) {
    component.line = option.line;
  } else if (name == "exclusive" && !option.value) {
    component.exclusive = true;
  } else if (name == "time") {
    component.time = ECOS_TRY(parse_sbatch_time(value));
    // No walltime would mean the partition's default, which is not the same as no limit.
    std::erase_if(component.launch.options, [](const SbatchOption& kept) { return kept.name == "time"; });
    if (component.time == Seconds(0)) component.launch.options.push_back(option);
  } else if (name == "partition") {
    component.launch.partitions = listed_names(value);
  } else if (name == "clusters") {
    script.task.request.sites = listed_names(value == "all" ? "" : value);
  } else if (name == "reservation") {
    script.reservations = listed_names(value);
  } else if (name == "job-name") {
    script.name = value;
  } else if (name == "account") {
    script.task.account = value;
  } else if (name == "array") {
    script.task.array = ECOS_TRY(parse_array(value));
  } else {
    if (name == "ecos-tag") script.task.application = value;
    component.launch.options.push_back(option);
  }
  return {};
}

Result<> apply_directive(SbatchScript& script, std::string_view text, std::size_t line) {
  for (const SbatchOption& option : ECOS_TRY(parse_sbatch_options(text, line))) {
    if (option.name != component_break) {
      ECOS_TRY(at("--" + option.name, apply_option(script, option)));
    } else if (script.components.size() < most_components) {
      script.components.push_back({.line = line});
    } else {
      return bad_input("more than {} components; split the job", most_components);
    }
  }
  return {};
}

/// On this many nodes, where zero is any number.
Result<criteria::Amount> amount_on(const Component& component, std::int64_t nodes) {
  const KernelLaunch& launch = component.launch;
  const std::int64_t per_process = std::max<std::int64_t>(launch.cores_per_process, 1);
  const std::int64_t per_node = launch.processes_per_node;
  criteria::Amount amount{.nodes = nodes, .whole_nodes = component.exclusive};
  if (launch.processes > 0) {
    amount.cores = ECOS_TRY(multiply_counts(launch.processes, per_process));
    amount.cores_per_process = launch.cores_per_process;
    // sbatch lowers the number of nodes to that of the processes, and a process cannot span nodes.
    amount.nodes = launch.processes == 1 ? 1 : std::min(nodes, launch.processes);
    if (per_node > 0 && (amount.nodes == 0 || amount.nodes * per_node == launch.processes)) {
      amount.cores_per_node = std::min(per_node, launch.processes) * per_process;
    }
    return amount;
  }
  const auto per_part = [](const SbatchOption& option) { return option.name.starts_with("ntasks-per-"); };
  const bool open = per_node == 0 && (launch.cores_per_process == 0 || std::ranges::any_of(launch.options, per_part));
  if (nodes > 0 && open) return amount;
  amount.nodes = std::max<std::int64_t>(nodes, 1);
  amount.cores_per_node = ECOS_TRY(multiply_counts(std::max<std::int64_t>(per_node, 1), per_process));
  amount.cores = ECOS_TRY(multiply_counts(amount.nodes, amount.cores_per_node));
  return amount;
}

/// A fixed number of processes may need more than the fewest nodes of a range. Otherwise more nodes only cost more,
/// because nothing tells how much sooner the job would end.
Result<std::vector<criteria::Amount>> amounts_of(const Component& component) {
  const KernelLaunch& launch = component.launch;
  if (launch.node_counts.empty()) return std::vector{ECOS_TRY(amount_on(component, 0))};
  std::vector<criteria::Amount> amounts;
  for (const std::int64_t nodes : launch.node_counts) {
    if (launch.processes_per_node > 0 && nodes * launch.processes_per_node < launch.processes) continue;
    amounts.push_back(ECOS_TRY(amount_on(component, nodes)));
    if (nodes >= launch.processes) break;
  }
  if (amounts.empty()) {
    return bad_input("{} tasks do not fit on {} nodes with {} each; raise --nodes or --ntasks-per-node",
                     launch.processes, launch.node_counts.back(), launch.processes_per_node);
  }
  return amounts;
}

Result<Job> finish_sbatch(SbatchScript script, const std::string& path) {
  JobTask& task = script.task;
  if (script.name.empty()) script.name = std::filesystem::path(path).filename();
  task.request.id = script.name;
  task.line = 1;
  std::vector<criteria::Kernel> kernels;
  std::vector<std::string>& partitions = task.request.partitions;
  for (Component& component : script.components) {
    KernelLaunch& launch = component.launch;
    launch.kernel = script.components.size() == 1 ? "main" : fmt::format("component{}", kernels.size());
    const auto amounts = ECOS_TRY(at(line_place(path, component.line), amounts_of(component)));
    kernels.push_back(kernel_anywhere(launch.kernel, amounts));
    if (component.time > task.walltime.value_or(Seconds(0))) task.walltime = component.time;
    partitions.insert(partitions.end(), launch.partitions.begin(), launch.partitions.end());
    task.launches.push_back(std::move(launch));
  }
  if (kernels.size() > 1) {
    std::ranges::sort(partitions);
    partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());
  }
  add_reservations(task.request, script.reservations);
  add_open_plan(task, std::move(kernels));
  return Job{.path = path, .name = script.name, .tasks = {std::move(task)}, .format = JobFormat::sbatch};
}

}  // namespace

Result<Job> read_sbatch(std::string_view text, const std::string& path) {
  SbatchScript script;
  std::string& body = script.task.program.script;
  std::size_t number = 0;
  bool header = true;
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    header = header && (trim(line).empty() || trim(line).starts_with('#'));
    if (const auto directive = header ? after_marker(line, "#SBATCH") : std::nullopt) {
      ECOS_TRY(at(line_place(path, number), apply_directive(script, *directive, number)));
      continue;
    }
    if (header && after_marker(line, "#QCG")) note_unknown(script.task, "#QCG in an sbatch script", number);
    // The interpreter's line must come first.
    if (!body.empty() || !trim(line).empty()) body.append(body.empty() ? trim(line) : line).push_back('\n');
  }
  return finish_sbatch(std::move(script), path);
}

}  // namespace ecos::broker::job_files
