#include "ecos/broker/jobs/qcg_xml.hpp"

#include <algorithm>
#include <set>

#include "ecos/broker/jobs/formats.hpp"

namespace ecos::broker::job_files {
namespace {

/// A <file> or a <directory>.
Result<StagedFile> staged_file(const XmlTask& in, pugi::xml_node node) {
  ECOS_TRY(in.expect(node, {"location"}));
  return StagedFile{xml_attribute(node, "name"), xml_text(node.child("location")),
                    std::string_view(node.name()) == "directory", in.xml.line(node)};
}

Result<std::optional<StagedFile>> file_within(const XmlTask& in, pugi::xml_node parent) {
  ECOS_TRY(in.expect(parent, {"file", "directory"}));
  const pugi::xml_node node = parent.child("file").empty() ? parent.child("directory") : parent.child("file");
  if (node.empty()) return std::nullopt;
  return staged_file(in, node);
}

Result<> read_staging(const XmlTask& in, pugi::xml_node staging) {
  ECOS_TRY(in.expect(staging, {}, {"file", "directory"}));
  for (const pugi::xml_node node : staging) {
    const std::string_view name = node.name();
    if (name != "file" && name != "directory") continue;
    const std::string type = lower_case(xml_attribute(node, "type"));
    if (type != "in" && type != "out") return in.xml.refuse(node, R"(has no direction; write type="in" or type="out")");
    StagedFile file = ECOS_TRY(staged_file(in, node));
    (type == "in" ? in.task.stage_in : in.task.stage_out).push_back(std::move(file));
  }
  return {};
}

/// The XML form has variables where the script form has directives.
Result<> read_environment(const XmlTask& in, pugi::xml_node environment) {
  ECOS_TRY(in.expect(environment, {}, {"variable"}));
  JobProgram& program = in.task.program;
  for (const pugi::xml_node node : environment.children("variable")) {
    const std::string name = ECOS_TRY(in.xml.required(node, "name"));
    if (name == "QCG_MODULES_LIST") add_names(program.modules, xml_text(node));
    if (name == "QCG_PREPROCESS") program.preprocess = xml_text(node);
    if (name == "QCG_POSTPROCESS") program.postprocess = xml_text(node);
    program.environment.push_back({name, xml_text(node)});
  }
  return {};
}

Result<> read_execution(const XmlTask& in, pugi::xml_node node) {
  ECOS_TRY(in.expect(node, {"executable", "arguments", "stdin", "stdout", "stderr", "stageInOut", "environment"}));
  JobProgram& program = in.task.program;
  const pugi::xml_node executable = node.child("executable");
  ECOS_TRY(in.expect(executable, {"application", "execFile"}));
  program.application = xml_attribute(executable.child("application"), "name");
  program.version = xml_attribute(executable.child("application"), "version");
  program.executable = ECOS_TRY(file_within(in, executable.child("execFile")));
  ECOS_TRY(in.expect(node.child("arguments"), {}, {"value"}));
  for (const pugi::xml_node value : node.child("arguments").children("value")) {
    program.arguments.push_back(xml_text(value));
  }
  program.input = ECOS_TRY(file_within(in, node.child("stdin")));
  program.output = ECOS_TRY(file_within(in, node.child("stdout")));
  program.error = ECOS_TRY(file_within(in, node.child("stderr")));
  ECOS_TRY(read_staging(in, node.child("stageInOut")));
  return read_environment(in, node.child("environment"));
}

Result<> read_hosts(const XmlTask& in, pugi::xml_node hosts) {
  ECOS_TRY(in.expect(hosts, {}, {"hostName"}));
  for (const pugi::xml_node host : hosts.children("hostName")) {
    const std::string type = lower_case(xml_attribute(host, "type"));
    if (!type.empty() && type != "include" && type != "exclude") {
      return in.xml.refuse(host, "the type {} is not valid; use INCLUDE or EXCLUDE", quote(type));
    }
    add_names(type == "exclude" ? in.task.request.excluded_sites : in.task.request.sites, xml_text(host));
  }
  return {};
}

/// Gives the number of cores that it asks for, or zero.
Result<std::int64_t> read_host_parameters(const XmlTask& in, pugi::xml_node requirements) {
  ECOS_TRY(in.expect(requirements, {"computingResource"}));
  const pugi::xml_node resource = requirements.child("computingResource");
  ECOS_TRY(in.expect(resource, {}, {"hostParameter"}));
  std::int64_t cores = 0;
  for (const pugi::xml_node parameter : resource.children("hostParameter")) {
    const std::string name = xml_attribute(parameter, "name");
    if (name == "queue") {
      ECOS_TRY(in.expect(parameter, {}, {"stringValue"}));
      for (const pugi::xml_node value : parameter.children("stringValue")) {
        add_names(in.task.request.partitions, ECOS_TRY(in.xml.required(value, "value")));
      }
    } else if (name == "cpucount") {
      ECOS_TRY(in.expect(parameter, {"value"}));
      cores = ECOS_TRY(in.count(parameter.child("value")));
    } else {
      note_unknown(in.task, fmt::format("<hostParameter name=\"{}\">", name), in.xml.line(parameter));
    }
  }
  return cores;
}

Result<> read_requirements(const XmlTask& in, pugi::xml_node node) {
  ECOS_TRY(in.expect(node, {"resourceRequirements", "patternTopology", "multiCriteriaPatternTopology"}));
  const std::int64_t cores = ECOS_TRY(read_host_parameters(in, node.child("resourceRequirements")));
  const pugi::xml_node plain = node.child("patternTopology");
  const pugi::xml_node weighted = node.child("multiCriteriaPatternTopology");
  if (!plain.empty() && !weighted.empty()) return in.xml.refuse(weighted, "the task has two topologies; keep one");
  ECOS_TRY(read_pattern(in, plain.empty() ? weighted : plain));
  if (in.task.request.plans.empty()) {
    add_open_plan(in.task, {kernel_anywhere("main", {{.cores = std::max<std::int64_t>(cores, 1)}})});
    in.task.launches.push_back({.kernel = "main", .processes = cores});
  }
  return {};
}

Result<> read_parents(const XmlTask& in, pugi::xml_node workflow) {
  ECOS_TRY(in.expect(workflow, {}, {"parent", "AND"}));
  for (const pugi::xml_node node : workflow.children("parent")) {
    TaskParent parent{.id = xml_text(node), .line = in.xml.line(node)};
    if (parent.id.empty()) return in.xml.refuse(node, "is empty; write the id of a task in it");
    if (const std::string state = xml_attribute(node, "triggerState"); !state.empty()) parent.state = state;
    in.task.parents.push_back(std::move(parent));
  }
  for (const pugi::xml_node all : workflow.children("AND")) ECOS_TRY(read_parents(in, all));
  return {};
}

Result<SweepLoop> read_loop(const XmlTask& in, pugi::xml_node node) {
  constexpr double most = 1e15;
  ECOS_TRY(in.expect(node, {"start", "end", "step", "decimalPlaces", "except"}));
  if (node.child("start").empty() || node.child("end").empty()) {
    return in.xml.refuse(node, "has no bounds; add <start> and <end>");
  }
  SweepLoop loop;
  loop.start = ECOS_TRY(in.number(node.child("start"), -most, most));
  loop.end = ECOS_TRY(in.number(node.child("end"), -most, most));
  if (!node.child("step").empty()) loop.step = ECOS_TRY(in.number(node.child("step"), -most, most));
  if (loop.step == 0 || (loop.end - loop.start) / loop.step < 0) {
    return in.xml.refuse(node, "steps of {} never lead from {} to {}; correct <step>", loop.step, loop.start, loop.end);
  }
  if (const pugi::xml_node places = node.child("decimalPlaces"); !places.empty()) {
    loop.decimal_places = static_cast<int>(ECOS_TRY(in.xml.at(places, parse_integer(xml_text(places), 0, 17))));
  }
  ECOS_TRY(in.expect(node.child("except"), {}, {"value"}));
  for (const pugi::xml_node value : node.child("except").children("value")) {
    loop.except.push_back(ECOS_TRY(in.number(value, -most, most)));
  }
  return loop;
}

Result<SweepParameter> read_parameter(const XmlTask& in, pugi::xml_node node) {
  ECOS_TRY(in.expect(node, {"name", "value"}));
  SweepParameter parameter{.name = xml_text(node.child("name")), .line = in.xml.line(node)};
  if (parameter.name.empty()) return in.xml.refuse(node, "has no name; add <name>");
  const pugi::xml_node value = node.child("value");
  ECOS_TRY(in.expect(value, {"loop", "set"}));
  if (!value.child("loop").empty()) parameter.loop = ECOS_TRY(read_loop(in, value.child("loop")));
  ECOS_TRY(in.expect(value.child("set"), {}, {"item"}));
  for (const pugi::xml_node item : value.child("set").children("item")) parameter.values.push_back(xml_text(item));
  return parameter;
}

Result<PilotLaunch> read_pilot(const XmlTask& in, pugi::xml_node node) {
  PilotLaunch pilot;
  for (const auto& [name, count] :
       {std::pair("macroCores", &pilot.macro_cores), std::pair("microMin", &pilot.least_micro_cores),
        std::pair("microMax", &pilot.most_micro_cores)}) {
    if (!node.attribute(name).empty())
      *count = ECOS_TRY(in.xml.at(node, at(name, parse_count(xml_attribute(node, name)))));
  }
  pilot.most_micro_cores = std::max(pilot.most_micro_cores, pilot.least_micro_cores);
  return pilot;
}

Result<> read_task(const XmlTask& in, pugi::xml_node node) {
  ECOS_TRY(in.expect(node, {"note", "candidateHosts", "requirements", "execution", "executionTime", "workflow",
                            "parametersSweep", "pilot"}));
  JobTask& task = in.task;
  task.request.id = node.attribute("taskId").empty() ? "task" : ECOS_TRY(in.xml.required(node, "taskId"));
  task.line = in.xml.line(node);
  task.extends = xml_attribute(node, "extension");
  task.persistent = xml_attribute(node, "persistent") == "true" || xml_attribute(node, "persistent") == "1";
  task.note = xml_text(node.child("note"));
  ECOS_TRY(in.expect(node.child("executionTime"), {"executionDuration"}));
  if (const pugi::xml_node limit = node.child("executionTime").child("executionDuration"); !limit.empty()) {
    task.walltime = ECOS_TRY(in.duration(limit));
    if (task.walltime == Seconds(0)) task.walltime.reset();
  }
  if (!node.child("pilot").empty()) task.pilot = ECOS_TRY(read_pilot(in, node.child("pilot")));
  ECOS_TRY(read_hosts(in, node.child("candidateHosts")));
  ECOS_TRY(read_requirements(in, node.child("requirements")));
  ECOS_TRY(read_execution(in, node.child("execution")));
  ECOS_TRY(read_parents(in, node.child("workflow")));
  ECOS_TRY(in.expect(node.child("parametersSweep"), {}, {"parameter"}));
  for (const pugi::xml_node parameter : node.child("parametersSweep").children("parameter")) {
    task.sweep.push_back(ECOS_TRY(read_parameter(in, parameter)));
  }
  return {};
}

}  // namespace

Result<> XmlTask::expect(pugi::xml_node node, ElementNames single, ElementNames repeated) const {
  for (const pugi::xml_node child : node) {
    const std::string_view name = child.name();
    if (child.type() != pugi::node_element || std::ranges::find(repeated, name) != repeated.end()) continue;
    if (std::ranges::find(single, name) == single.end()) {
      note_unknown(task, fmt::format("<{}>", name), xml.line(child));
    } else if (node.child(child.name()) != child) {
      return xml.refuse(child, "is given twice; keep one");
    }
  }
  return {};
}

Result<std::int64_t> XmlTask::count(pugi::xml_node node) const {
  return node.empty() ? 0 : xml.at(node, parse_count(xml_text(node)));
}

Result<double> XmlTask::number(pugi::xml_node node, double least, double most) const {
  return xml.at(node, parse_number(xml_text(node), least, most));
}

Result<Seconds> XmlTask::duration(pugi::xml_node node) const {
  return xml.at(node, parse_job_duration(xml_text(node)));
}

Result<Job> read_qcg_xml(std::string_view bytes, const std::string& path) {
  const XmlFile xml = ECOS_TRY(XmlFile::parse(bytes, path, "qcgJob"));
  Job job{.path = path, .name = xml_attribute(xml.root(), "appId"), .format = JobFormat::qcg_xml};
  const std::string project = xml_attribute(xml.root(), "project");
  if (std::max(job.name.size(), project.size()) > 1024) {
    return xml.refuse(xml.root(), "appId or project is over 1024 bytes long; shorten it");
  }
  std::size_t room = 256U << 20U;
  std::set<std::string> ids;
  for (const pugi::xml_node node : xml.root().children("task")) {
    JobTask& task = job.tasks.emplace_back();
    task.account = project;
    const XmlTask in{xml, task, room};
    if (ids.empty()) ECOS_TRY(in.expect(xml.root(), {"note"}, {"task"}));
    ECOS_TRY(read_task(in, node));
    if (!ids.insert(task.request.id).second) {
      return xml.refuse(node, "a second task {}; give it another taskId", quote(task.request.id));
    }
    if (ids.size() > most_tasks) return xml.refuse(node, "more than {} tasks; split the job", most_tasks);
  }
  if (job.tasks.empty()) return xml.refuse(xml.root(), "has no tasks; add a <task>");
  return job;
}

}  // namespace ecos::broker::job_files
