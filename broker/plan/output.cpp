#include "ecos/broker/plan/output.hpp"

#include <pugixml.hpp>

#include <sstream>

#include "ecos/output/table.hpp"

namespace ecos::broker {
namespace {

std::string plan_id(const PlannedTask& planned, const PredictedPlan& plan) {
  return fmt::format("Plan{}", &plan - planned.plans.data());
}

std::string kernel_name(const PlannedTask& planned, std::size_t index) {
  return planned.task->piloted ? "pilot" : planned.task->kernels[index].id;
}

std::optional<Seconds> time_of(const PredictedPlan& plan, Seconds margin) {
  return plan.time > Seconds(0) ? std::optional(plan.time + margin) : std::nullopt;
}

void add_plan_element(pugi::xml_node plans, const PlannedTask& planned, const PredictedPlan& plan, Seconds margin) {
  pugi::xml_node element = plans.append_child("plan");
  element.append_attribute("id") = plan_id(planned, plan).c_str();
  if (plan.extrapolated) element.append_child(pugi::node_comment).set_value(" extrapolated ");
  pugi::xml_node costs = element.append_child("costs");
  costs.append_child("time").text() =
      fmt::format("PT{:.3f}S", time_of(plan, margin).value_or(Seconds()).count()).c_str();
  costs.child("time").append_attribute("margin") = fmt::format("PT{:.3f}S", margin.count()).c_str();
  costs.append_child("energy").text() = fmt::format("{:.3f}", plan.energy.value_or(Energy()).si()).c_str();
  pugi::xml_node group = element.append_child("group");
  for (std::size_t i = 0; i < plan.cores.size() && plan.cores[i] > 0; ++i) {
    pugi::xml_node kernel = group.append_child("kernel");
    kernel.append_attribute("refid") = kernel_name(planned, i).c_str();
    pugi::xml_node node = kernel.append_child("node");
    node.append_attribute("host") = plan.place.first.c_str();
    node.text() = plan.place.second.c_str();
    const criteria::Amount amount = planned.task->kernels[i].amount(plan.cores[i], plan.node_cores);
    pugi::xml_node resources = kernel.append_child("resources");
    if (amount.cores > 0) resources.append_child("cores").text() = amount.cores;
    if (amount.nodes > 0) resources.append_child("nodes").text() = amount.nodes;
    if (amount.cores_per_node > 0) resources.append_child("coresPerNode").text() = amount.cores_per_node;
    if (amount.whole_nodes) resources.append_child("wholeNodes").text() = true;
  }
}

void add_topology(pugi::xml_node task, const PlannedTask& planned, const PlannerSettings& settings) {
  pugi::xml_node requirements = task.child("requirements");
  if (requirements.empty()) requirements = task.prepend_child("requirements");
  pugi::xml_node topology = requirements.append_child("multiCriteriaPatternTopology");
  pugi::xml_node kernels = topology.append_child("kernels");
  const std::vector<ModelKernel> pilot{{.id = "pilot"}};
  if (planned.task->piloted) {
    pugi::xml_node element = task.append_child("pilot");
    element.append_attribute("macroCores") = planned.task->macro_cores();
    element.append_attribute("microMin") = planned.task->micro().counts.front();
    element.append_attribute("microMax") = planned.task->micro().counts.back();
  }
  for (const ModelKernel& kernel : planned.task->piloted ? pilot : planned.task->kernels) {
    pugi::xml_node element =
        kernel.helper ? kernels.first_child().append_child("helper") : kernels.append_child("kernel");
    element.append_attribute("id") = kernel.id.c_str();
    if (kernel.launch.cores_per_process > 0)
      element.append_attribute("coresPerProcess") = kernel.launch.cores_per_process;
    for (const slurm::Option& option : kernel.launch.options) {
      pugi::xml_node passed = element.append_child("sbatch");
      passed.append_attribute("option") = option.name.c_str();
      if (option.value) passed.append_attribute("value") = option.value->c_str();
    }
  }
  const pugi::xml_node plans = topology.append_child("plans");
  for (const PredictedPlan& plan : planned.plans) add_plan_element(plans, planned, plan, settings.margin);
  constexpr std::array criterion{"time", "energy", "resources"};
  topology.append_child("decision")
      .append_child("optimize")
      .append_child(criterion.at(static_cast<std::size_t>(settings.order)))
      .text() = 1;
}

/// A script's plans are for a run of so many iterations, and it learns the number as in its benchmarks.
void add_iterations(pugi::xml_node task, const ModelKernel& kernel) {
  pugi::xml_node variable = task.child("execution").append_child("environment").append_child("variable");
  variable.append_attribute("name") = "ECOS_ITERATIONS";
  variable.text() = fmt::format("{}", kernel.iterations).c_str();
}

}  // namespace

std::string plans_table(const PlannedTask& planned, Seconds margin) {
  Table table({"PLAN", "WHERE", "CORES", ">TIME", ">RUN", ">ENERGY", ">EFFICIENCY", ""});
  for (const PredictedPlan& plan : planned.plans) {
    std::vector<std::string> cores;
    for (std::size_t i = 0; i < plan.cores.size() && plan.cores[i] > 0; ++i) {
      cores.push_back(fmt::format("{} {}", kernel_name(planned, i), plan.cores[i]));
    }
    table.add({plan_id(planned, plan), plan.place.first + '/' + plan.place.second, join(cores, ", "),
               show(time_of(plan, margin)), show(time_of(plan, {})), show(plan.energy),
               plan.efficiency > 0 ? fmt::format("{:.2f}", plan.efficiency) : "-",
               plan.extrapolated ? "extrapolated" : ""});
  }
  std::string text = fmt::format("Task {} (predictions; the time includes a margin of {})\n\n{}",
                                 printable(planned.task->id), show(margin), table.to_string());
  for (const std::string& note : planned.notes) text += "  " + printable(note) + '\n';
  return text;
}

Json plans_json(const PlannedTask& planned, Seconds margin) {
  Json plans = Json::array();
  for (const PredictedPlan& plan : planned.plans) {
    Json cores = Json::object();
    for (std::size_t i = 0; i < plan.cores.size() && plan.cores[i] > 0; ++i)
      cores[kernel_name(planned, i)] = plan.cores[i];
    plans.push_back({{"plan", plan_id(planned, plan)},
                     {"site", plan.place.first},
                     {"node_type", plan.place.second},
                     {"cores", cores},
                     {"time_s", time_of(plan, margin)},
                     {"run_s", time_of(plan, {})},
                     {"energy_j", plan.energy},
                     {"efficiency", plan.time > Seconds(0) ? Json(plan.efficiency) : Json()},
                     {"extrapolated", plan.extrapolated}});
  }
  return {{"id", planned.task->id}, {"plans", plans}, {"notes", planned.notes}};
}

std::string plans_xml(const Application& application, std::span<const PlannedTask> tasks,
                      const PlannerSettings& settings) {
  pugi::xml_document document;
  pugi::xml_node job = document.append_child("qcgJob");
  job.append_attribute("appId") = application.name.c_str();
  if (!application.account.empty()) job.append_attribute("project") = application.account.c_str();
  for (const PlannedTask& planned : tasks) {
    job.append_buffer(planned.task->xml.data(), planned.task->xml.size());
    add_topology(job.last_child(), planned, settings);
    if (application.script && !planned.task->kernels.front().ordinary_runs)
      add_iterations(job.last_child(), planned.task->kernels.front());
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace ecos::broker
