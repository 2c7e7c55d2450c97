#include <algorithm>
#include <iterator>
#include <set>

#include "ecos/broker/jobs/formats.hpp"
#include "ecos/broker/slurm/values.hpp"

namespace ecos::broker::job_files {
namespace {

/// A directive, or with an empty key a line of the script.
struct ScriptLine {
  std::string key;
  std::string_view value;
  std::size_t number = 0;
};

struct Section {
  std::string id;
  std::size_t line = 1;
  std::vector<ScriptLine> lines;
};

struct Sections {
  Section global;
  std::vector<Section> tasks;
};

/// A task while its directives are read.
struct TaskDraft {
  JobTask task;
  std::string name;
  criteria::Amount amount;
  KernelLaunch launch{.kernel = "main"};
  std::vector<std::string> reservations;
};

bool among(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

ScriptLine parse_directive(std::string_view text, std::size_t number) {
  const std::size_t end = std::min(text.find_first_of("= \t"), text.size());
  ScriptLine line{lower_case(trim(text.substr(0, end))), text.substr(end), number};
  if (!among(line.key, {"argument", "environment", "note", "preprocess", "postprocess"})) {
    line.value = line.value.substr(0, std::min(line.value.find(" #"), line.value.find("\t#")));
  }
  line.value = trim(line.value);
  if (line.value.starts_with('=')) line.value = trim(line.value.substr(1));
  return line;
}

Result<Sections> split_sections(std::string_view text, const std::string& path) {
  Sections sections;
  std::set<std::string_view> ids;
  bool global = true;
  std::size_t number = 0;
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view written : split(text, '\n')) {
    ++number;
    const auto directive = after_marker(written, "#QCG");
    ScriptLine line = directive ? parse_directive(*directive, number) : ScriptLine{"", written, number};
    if (line.key == "task") {
      const std::string place = line_place(path, number);
      if (line.value.empty()) return bad_input("{}: the task has no name; write #QCG task=NAME", place);
      if (!ids.insert(line.value).second) return bad_input("{}: a second task {}; rename it", place, quote(line.value));
      if (ids.size() > most_tasks) return bad_input("{}: more than {} tasks; split the job", place, most_tasks);
      sections.tasks.push_back({std::string(line.value), number});
      global = false;
    } else if (line.key == "global") {
      global = true;
    } else if (!directive || !line.key.empty()) {
      (global ? sections.global : sections.tasks.back()).lines.push_back(std::move(line));
    }
  }
  if (sections.tasks.empty()) sections.tasks.push_back({"task"});
  return sections;
}

/// "from -> to"; either may be missing.
std::pair<std::string, std::string> arrow_ends(std::string_view value) {
  const std::size_t arrow = value.find("->");
  if (arrow == std::string_view::npos) return {std::string(value), ""};
  return {std::string(trim(value.substr(0, arrow))), std::string(trim(value.substr(arrow + 2)))};
}

StagedFile incoming(const ScriptLine& line) {
  auto [from, to] = arrow_ends(line.value);
  return {std::move(to), std::move(from), line.key.ends_with("-dir"), line.number};
}

StagedFile outgoing(const ScriptLine& line) {
  auto [from, to] = arrow_ends(line.value);
  return {std::move(from), std::move(to), line.key.ends_with("-dir"), line.number};
}

/// Nodes, cores on each, and processes on each.
Result<> apply_nodes(TaskDraft& draft, std::string_view value) {
  const auto parts = split(value, ':');
  if (parts.size() > 3) return bad_input("{} has too many parts; write NODES:CORES:PROCESSES", quote(value));
  draft.amount.nodes = ECOS_TRY(parse_count(parts[0]));
  draft.amount.cores_per_node = parts.size() > 1 ? ECOS_TRY(parse_count(parts[1])) : 0;
  draft.amount.cores = ECOS_TRY(multiply_counts(draft.amount.nodes, draft.amount.cores_per_node));
  const std::int64_t cores = draft.amount.cores_per_node;
  const std::int64_t processes = parts.size() > 2 ? ECOS_TRY(parse_count(parts[2])) : cores;
  draft.launch.processes_per_node = processes;
  draft.launch.cores_per_process = processes > 0 ? cores / processes : 0;
  return {};
}

// Each of the three tells whether the directive is one of its own.
Result<bool> apply_resources(TaskDraft& draft, const ScriptLine& line) {
  const auto& [key, value, number] = line;
  if (key == "host") {
    for (const std::string_view host : words(value, "|")) add_names(draft.task.request.sites, host);
  } else if (key == "queue") {
    add_names(draft.task.request.partitions, value);
  } else if (key == "reservation") {
    add_names(draft.reservations, value);
  } else if (key == "walltime") {
    draft.task.walltime = ECOS_TRY(parse_job_duration(value));
  } else if (key == "nodes") {
    ECOS_TRY(apply_nodes(draft, value));
  } else if (key == "procs") {
    draft.launch.processes = ECOS_TRY(parse_count(value));
  } else if (key == "whole-nodes") {
    draft.amount.whole_nodes = value.empty() || ECOS_TRY(parse_bool(value));
  } else if (key == "process-per") {
    draft.launch.process_per = ECOS_TRY(process_per_names(value));
  } else if (key == "array") {
    draft.task.array = ECOS_TRY(slurm::parse_array(value));
  } else if (key == "persistent") {
    draft.task.persistent = value.empty() || ECOS_TRY(parse_bool(value));
  } else {
    return false;
  }
  return true;
}

bool apply_program(JobProgram& program, const ScriptLine& line) {
  const auto& [key, value, number] = line;
  if (key == "application") {
    const std::size_t slash = value.starts_with('/') ? std::string_view::npos : value.find('/');
    program.application = value.substr(0, slash);
    program.version = slash == std::string_view::npos ? "" : value.substr(slash + 1);
  } else if (key == "executable") {
    program.executable = incoming(line);
  } else if (key == "argument") {
    program.arguments.emplace_back(value);
  } else if (key == "environment") {
    const std::size_t end = std::min({value.find("->"), value.find('='), value.size()});
    const std::size_t start = std::min(end + (value.substr(end).starts_with('=') ? 1 : 2), value.size());
    program.environment.push_back({std::string(trim(value.substr(0, end))), std::string(trim(value.substr(start)))});
  } else if (key == "module") {
    add_names(program.modules, value);
  } else if (key == "preprocess") {
    program.preprocess = value;
  } else if (key == "postprocess") {
    program.postprocess = value;
  } else if (key == "input") {
    program.input = incoming(line);
  } else if (key == "output" || key == "error") {
    (key == "output" ? program.output : program.error) = StagedFile{.location = std::string(value), .line = number};
  } else {
    return false;
  }
  return true;
}

bool apply_description(TaskDraft& draft, const ScriptLine& line) {
  const auto& [key, value, number] = line;
  JobTask& task = draft.task;
  if (key == "name") {
    draft.name = value;
  } else if (key == "note") {
    task.note = value;
  } else if (key == "grant") {
    task.account = value;
  } else if (key == "notify") {
    task.notify.emplace_back(value);
  } else if (key == "stage-in-file" || key == "stage-in-dir") {
    task.stage_in.push_back(incoming(line));
  } else if (key == "stage-out-file" || key == "stage-out-dir") {
    task.stage_out.push_back(outgoing(line));
  } else if (key == "depends") {
    for (const std::string_view id : words(value, ", \t"))
      task.parents.push_back({.id = std::string(id), .line = number});
  } else if (key == "extends") {
    task.extends = value;
  } else {
    return false;
  }
  return true;
}

Result<> apply_line(TaskDraft& draft, const ScriptLine& line) {
  if (line.key.empty()) {
    if (after_marker(line.value, "#SBATCH")) note_unknown(draft.task, "#SBATCH in a #QCG script", line.number);
    std::string& body = draft.task.program.script;
    if (!body.empty() || !trim(line.value).empty()) body.append(line.value).push_back('\n');
    return {};
  }
  if (ECOS_TRY(apply_resources(draft, line)) || apply_program(draft.task.program, line) ||
      apply_description(draft, line)) {
    if (line.value.empty() && !among(line.key, {"persistent", "whole-nodes", "argument", "note"})) {
      return bad_input("needs a value; write #QCG {}=VALUE", line.key);
    }
  } else {
    note_unknown(draft.task, "#QCG " + line.key, line.number);
  }
  return {};
}

/// The global lines and the task's own, in the file's order. Of the global directives, those that the task gives
/// itself are left out, unless they add up.
std::vector<ScriptLine> lines_of(const Section& global, const Section& task) {
  const auto setting = [](std::string_view key) { return key == "procs" ? "nodes" : key; };
  std::set<std::string_view> replaced;
  for (const ScriptLine& line : task.lines) {
    if (!line.key.starts_with("stage-") && !among(line.key, {"", "environment", "module", "notify", "depends"})) {
      replaced.insert(setting(line.key));
    }
  }
  std::vector<ScriptLine> inherited = global.lines;
  std::erase_if(inherited, [&](const ScriptLine& line) { return replaced.contains(setting(line.key)); });
  std::vector<ScriptLine> lines;
  std::ranges::merge(inherited, task.lines, std::back_inserter(lines), {}, &ScriptLine::number, &ScriptLine::number);
  return lines;
}

Result<TaskDraft> read_section(const Section& global, const Section& section, const std::string& path) {
  TaskDraft draft;
  JobTask& task = draft.task;
  task.request.id = section.id;
  task.line = section.line;
  for (const ScriptLine& line : lines_of(global, section)) {
    if (auto applied = apply_line(draft, line); !applied) {
      return bad_input("{}: {}: {}", line_place(path, line.number), line.key, applied.error().message);
    }
  }
  criteria::Amount& amount = draft.amount;
  if (amount.cores == 0) amount.cores = draft.launch.processes;
  if (amount.cores == 0) {
    if (amount.nodes == 0) amount.cores = 1;
    amount.whole_nodes = amount.whole_nodes || amount.nodes > 0;
  }
  if (task.walltime == Seconds(0)) task.walltime.reset();
  add_reservations(task.request, draft.reservations);
  add_open_plan(task, {kernel_anywhere(draft.launch.kernel, {amount})});
  task.launches = {draft.launch};
  return draft;
}

}  // namespace

Result<Job> read_qcg_script(std::string_view text, const std::string& path) {
  const Sections sections = ECOS_TRY(split_sections(text, path));
  Job job{.path = path, .format = JobFormat::qcg_script};
  std::size_t global_bytes = 0;
  for (const ScriptLine& line : sections.global.lines) {
    global_bytes += line.key.size() + line.value.size() + 1;
    if (line.key == "name") job.name = line.value;
  }
  if (global_bytes * (sections.tasks.size() - 1) > largest_job_file) {
    return bad_input("{}: the global lines, repeated for each task, are over the limit of {} MiB; split the job",
                     printable(path), largest_job_file >> 20U);
  }
  for (const Section& section : sections.tasks) {
    TaskDraft draft = ECOS_TRY(read_section(sections.global, section, path));
    if (draft.name != job.name) draft.task.application = draft.name;
    job.tasks.push_back(std::move(draft.task));
  }
  return job;
}

}  // namespace ecos::broker::job_files
