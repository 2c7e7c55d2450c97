#include <algorithm>
#include <sstream>

#include "ecos/base/parse.hpp"
#include "ecos/broker/jobs/xml.hpp"
#include "ecos/broker/plan/application.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t most_model_kernels = 256;

Result<std::vector<ModelKernel>> read_matrix(const std::string& path, std::int64_t most_cores) {
  const XmlFile file = ECOS_TRY(XmlFile::load(path, "submodels"));
  std::vector<ModelKernel> kernels;
  for (const pugi::xpath_node found : file.root().select_nodes("*/instance")) {
    const pugi::xml_node instance = found.node();
    ModelKernel kernel{.id = ECOS_TRY(file.required(instance, "id")),
                       .helper = xml_attribute(instance, "type") == "helper"};
    if (std::ranges::find(kernels, kernel.id, &ModelKernel::id) != kernels.end())
      return file.refuse(instance, "{} is there twice; keep one", quote(kernel.id));
    if (kernels.size() >= most_model_kernels)
      return file.refuse(instance, "there may be at most {}", most_model_kernels);
    if (const pugi::xml_node cpu = instance.child("restrictions").child("cpu"); !cpu.empty()) {
      const auto bound = [&](const char* name) {
        return file.at(cpu, at(name, parse_integer(xml_attribute(cpu, name), 0, 1'000'000)));
      };
      kernel.counts = ECOS_TRY(file.at(
          cpu, core_counts(xml_attribute(cpu, "number"), ECOS_TRY(bound("min")), ECOS_TRY(bound("max")), most_cores)));
    }
    for (const pugi::xml_node resource : instance.child("available_resources").children("resource")) {
      kernel.places.push_back({xml_attribute(resource, "name"), xml_attribute(resource, "nodeType")});
    }
    kernels.push_back(std::move(kernel));
  }
  std::ranges::stable_partition(kernels, [](const ModelKernel& kernel) { return !kernel.helper; });
  if (kernels.empty() || kernels.front().helper)
    return file.refuse(file.root(), "no instance has the type kernel; add one");
  return kernels;
}

/// The short form of a sweep has one nameless loop, ${it}, and names a replica TASK_${it}. QCG's has named parameters,
/// and numbers the replicas from zero.
void spell_out_sweep(pugi::xml_node task) {
  pugi::xml_node sweep = task.child("parametersSweep");
  if (sweep.child("start").empty()) return;
  const auto number = [&](const char* name) { return to_number(xml_text(sweep.child(name))).value_or(1); };
  const double last = std::floor((number("end") - number("start")) / number("step") + 1e-9);
  pugi::xml_node parameter = sweep.prepend_child("parameter");
  parameter.append_child("name").text() = "it";
  pugi::xml_node loop = parameter.append_child("value").append_child("loop");
  while (!parameter.next_sibling().empty()) loop.append_move(parameter.next_sibling());
  const std::string index = fmt::format(
      "<parameter><name>index</name><value><loop><start>0</start><end>{}</end><step>1</step></loop></value></"
      "parameter>",
      last);
  sweep.append_buffer(index.data(), index.size());

  const auto rename = [](const std::string& id) { return replace_all(id, "_${it}", "_PSit${PS_index}"); };
  if (pugi::xml_attribute base = task.attribute("extension"); !base.empty()) base = rename(base.value()).c_str();
  for (const pugi::xml_node parent : task.child("workflow").children("parent"))
    parent.text() = rename(xml_text(parent)).c_str();
}

/// Joins what `info` and `middleware` say about a task.
std::string job_task_xml(pugi::xml_node info, pugi::xml_node middleware, const std::string& path) {
  pugi::xml_document document;
  pugi::xml_node task = document.append_copy(info);
  task.remove_child("numberofcores");
  const pugi::xml_node own = middleware.find_child_by_attribute("task", "taskId", info.attribute("taskId").value());
  for (const pugi::xml_node part : (own.empty() ? middleware : own).children()) {
    if (std::string_view(part.name()) != "task") task.append_copy(part);
  }
  for (const pugi::xpath_node location : task.select_nodes(".//location")) {
    location.node().text() = absolute_location(path, xml_text(location.node())).c_str();
  }
  const bool short_form = !task.child("parametersSweep").child("start").empty();
  spell_out_sweep(task);
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
  return short_form ? replace_all(text.str(), "${it}", "${PS_it}") : text.str();
}

/// Among several tasks, each runs the kernel that bears its name, or else the one in its position.
Result<> assign_kernels(const XmlFile& file, pugi::xml_node job, const std::vector<ModelKernel>& kernels,
                        std::vector<ModelTask>& tasks) {
  const pugi::xml_node formula = job.child("modeltime");
  const bool piloted = tasks.front().piloted;
  if (formula.empty() && !piloted) return file.refuse(job, "modeltime is missing; add one such as a + max(b, c)");
  Words names;
  for (const ModelKernel& kernel : kernels) {
    if (!piloted || !kernel.helper) names.push_back(kernel.id);
  }
  // The pattern of a pilot itself says how its kernels' times add up.
  const Expression time =
      ECOS_TRY(file.at(formula, Expression::parse(piloted ? join(names, "+") : xml_text(formula), names)));
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    ModelTask& task = tasks[i];
    task.time = time;
    const auto named = [&](const ModelKernel& kernel) {
      return kernel.id == task.id || kernel.id.starts_with(task.id + '_');
    };
    std::ranges::copy_if(kernels, std::back_inserter(task.kernels),
                         [&](const ModelKernel& kernel) { return tasks.size() == 1 || named(kernel); });
    if (task.kernels.empty() && kernels.size() == tasks.size()) task.kernels = {kernels[i]};
    if (task.kernels.empty() || task.kernels.front().helper) {
      return file.refuse(job, "no kernel belongs to the task {}; name one {}_kernel", quote(task.id),
                         printable(task.id));
    }
  }
  return {};
}

}  // namespace

Result<Application> read_multiscale(std::string_view bytes, const ApplicationFiles& files) {
  const XmlFile file = ECOS_TRY(XmlFile::parse(bytes, files.path, "multiscale"));
  const pugi::xml_node job = file.root().child("info").child("job");
  if (job.child("task").empty()) return file.refuse(file.root(), "info/job/task is missing; add it");
  const std::string pattern = lower_case(xml_text(job.child("computing")));
  const bool piloted = pattern == "hmc" || pattern == "hmm";
  if (pattern != "es" && pattern != "rc" && !piloted) return file.refuse(job, "computing must be ES, RC or HMC");

  Application application{ECOS_TRY(file.required(job, "appID")), xml_attribute(job, "project")};
  std::int64_t most_cores = 1;
  for (const pugi::xml_node node : job.children("task")) {
    ModelTask& task =
        application.tasks.emplace_back(ModelTask{.id = ECOS_TRY(file.required(node, "taskId")), .piloted = piloted});
    for (const auto& [name, bound] : {std::pair("min", &task.least_cores), std::pair("max", &task.most_cores)}) {
      const pugi::xml_node given = node.child("numberofcores").child(name);
      if (!given.empty()) *bound = ECOS_TRY(file.at(given, parse_integer(xml_text(given), 1, 1'000'000'000)));
    }
    task.xml = job_task_xml(node, file.root().child("middleware"), files.path);
    most_cores = std::max(most_cores, task.most_cores);
  }
  std::vector<ModelKernel> kernels =
      ECOS_TRY(read_matrix(files.matrix.value_or(absolute_location(files.path, "matrix.xml")), most_cores));
  // Mappers are in the topology alone.
  for (const pugi::xml_node instance : file.root().child("topology").children("instance")) {
    const std::string id = xml_attribute(instance, "id");
    const bool known = std::ranges::find(kernels, id, &ModelKernel::id) != kernels.end();
    if (!known && !instance.attribute("mapper").empty() && kernels.size() < most_model_kernels)
      kernels.push_back({.id = id, .helper = true});
  }
  ECOS_TRY(assign_kernels(file, job, kernels, application.tasks));
  return application;
}

}  // namespace ecos::broker
