#include <cmath>
#include <set>

#include "ecos/broker/jobs/formats.hpp"
#include "ecos/broker/jobs/qcg_xml.hpp"

namespace ecos::broker::job_files {
namespace {

constexpr double most_joules = 1e18;

/// What plans refer to.
struct Definitions {
  std::map<std::string, std::vector<std::string>> helpers;
  std::map<std::string, std::vector<criteria::NodeChoice>> classes;
};

std::vector<criteria::NodeChoice> node_choices(pugi::xml_node parent) {
  std::vector<criteria::NodeChoice> choices;
  for (const pugi::xml_node node : parent.children("node")) {
    choices.push_back({xml_attribute(node, "host"), xml_text(node)});
  }
  return choices;
}

Result<> define_kernels(const XmlTask& in, pugi::xml_node kernels, Definitions& defined) {
  ECOS_TRY(in.expect(kernels, {}, {"kernel"}));
  for (const pugi::xml_node kernel : kernels.children("kernel")) {
    ECOS_TRY(in.expect(kernel, {}, {"helper", "sbatch"}));
    KernelLaunch launch{.kernel = ECOS_TRY(in.xml.required(kernel, "id"))};
    const auto [entry, added] = defined.helpers.try_emplace(launch.kernel);
    if (!added) return in.xml.refuse(kernel, "a second kernel {}; rename it", quote(launch.kernel));
    for (const pugi::xml_node helper : kernel.children("helper")) {
      entry->second.push_back(ECOS_TRY(in.xml.required(helper, "id")));
    }
    if (const std::string per = xml_attribute(kernel, "processPer"); !per.empty()) {
      launch.process_per = ECOS_TRY(in.xml.at(kernel, process_per_names(per)));
    }
    if (const std::string each = xml_attribute(kernel, "coresPerProcess"); !each.empty()) {
      launch.cores_per_process = ECOS_TRY(in.xml.at(kernel, parse_count(each)));
    }
    for (const pugi::xml_node option : kernel.children("sbatch")) {
      const pugi::xml_attribute value = option.attribute("value");
      launch.options.push_back({ECOS_TRY(in.xml.required(option, "option")),
                                value.empty() ? std::nullopt : std::optional<std::string>(value.value()),
                                in.xml.line(option)});
    }
    in.task.launches.push_back(std::move(launch));
  }
  return {};
}

Result<> define_classes(const XmlTask& in, pugi::xml_node classes, Definitions& defined) {
  ECOS_TRY(in.expect(classes, {}, {"class"}));
  for (const pugi::xml_node node : classes.children("class")) {
    ECOS_TRY(in.expect(node, {}, {"node"}));
    const std::string id = ECOS_TRY(in.xml.required(node, "id"));
    if (!defined.classes.try_emplace(id, node_choices(node)).second) {
      return in.xml.refuse(node, "a second class {}; rename it", quote(id));
    }
  }
  return {};
}

std::size_t bytes_of(const std::string& text) { return sizeof(std::string) + text.size(); }
std::size_t bytes_of(const criteria::NodeChoice& choice) { return bytes_of(choice.site) + bytes_of(choice.node_type); }

/// A copy of what an element's refid names.
template <class T>
Result<std::vector<T>> referred(const XmlTask& in, pugi::xml_node node,
                                const std::map<std::string, std::vector<T>>& defined) {
  const std::string id = ECOS_TRY(in.xml.required(node, "refid"));
  const auto found = defined.find(id);
  if (found == defined.end()) {
    return in.xml.refuse(node, "no {} has the id {}; define it, or correct the refid", node.name(), quote(id));
  }
  for (const T& item : found->second) {
    if (bytes_of(item) > in.room) return in.xml.refuse(node, "the references add up to too much; use fewer plans");
    in.room -= bytes_of(item);
  }
  return found->second;
}

/// From the element's children, or those of its <resources>.
Result<criteria::Amount> read_amount(const XmlTask& in, pugi::xml_node owner) {
  const pugi::xml_node resources = owner.child("resources");
  ECOS_TRY(in.expect(resources, {"cores", "nodes", "coresPerNode", "wholeNodes"}));
  const auto part = [&](const char* name) {
    return resources.child(name).empty() ? owner.child(name) : resources.child(name);
  };
  criteria::Amount amount;
  amount.cores = ECOS_TRY(in.count(part("cores")));
  amount.nodes = ECOS_TRY(in.count(part("nodes")));
  amount.cores_per_node = ECOS_TRY(in.count(part("coresPerNode")));
  if (amount.cores == 0 && amount.nodes == 0) return in.xml.refuse(owner, "has no size; add <cores> or <nodes>");
  if (amount.cores == 0) {
    amount.cores = ECOS_TRY(in.xml.at(owner, multiply_counts(amount.nodes, amount.cores_per_node)));
  }
  amount.whole_nodes = amount.cores == 0;
  if (const pugi::xml_node whole = part("wholeNodes"); !whole.empty() && !amount.whole_nodes) {
    amount.whole_nodes = xml_text(whole).empty() || ECOS_TRY(in.xml.at(whole, parse_bool(xml_text(whole))));
  }
  return amount;
}

Result<criteria::Kernel> read_kernel(const XmlTask& in, pugi::xml_node node, const Definitions& defined) {
  criteria::Kernel kernel{.id = xml_attribute(node, "refid")};
  kernel.helpers = ECOS_TRY(referred(in, node, defined.helpers));
  const ElementNames sizes{"resources", "cores", "nodes", "coresPerNode", "wholeNodes"};
  if (node.child("class").empty()) {
    ECOS_TRY(in.expect(node, sizes, {"node"}));
    const criteria::Amount amount = ECOS_TRY(read_amount(in, node));
    kernel.alternatives.push_back({node_choices(node), amount});
    return kernel;
  }
  ECOS_TRY(in.expect(node, {}, {"class"}));
  for (const pugi::xml_node use : node.children("class")) {
    ECOS_TRY(in.expect(use, sizes));
    auto choices = ECOS_TRY(referred(in, use, defined.classes));
    // No choices would mean anywhere.
    if (choices.empty()) return in.xml.refuse(use, "the class has no nodes; add a <node> where it is defined");
    const criteria::Amount amount = ECOS_TRY(read_amount(in, use));
    kernel.alternatives.push_back({std::move(choices), amount});
  }
  return kernel;
}

Result<> read_costs(const XmlTask& in, pugi::xml_node costs, criteria::Plan& plan) {
  ECOS_TRY(in.expect(costs, {"time", "energy", "preference"}));
  if (const std::string margin = xml_attribute(costs.child("time"), "margin"); !margin.empty()) {
    plan.margin = ECOS_TRY(in.xml.at(costs, parse_job_duration(margin)));
  }
  for (const pugi::xml_node cost : costs) {
    const std::string_view name = cost.name();
    if (xml_text(cost).empty()) continue;
    if (name == "time") plan.time = ECOS_TRY(in.duration(cost));
    if (name == "energy") plan.energy = joules(ECOS_TRY(in.number(cost, 0, most_joules)));
    if (name == "preference") plan.preference = ECOS_TRY(in.number(cost, -1e9, 1e9));
  }
  return {};
}

Result<criteria::Plan> read_plan(const XmlTask& in, pugi::xml_node node, const Definitions& defined) {
  ECOS_TRY(in.expect(node, {"criteria", "costs"}, {"group"}));
  criteria::Plan plan{.id = ECOS_TRY(in.xml.required(node, "id"))};
  ECOS_TRY(read_costs(in, node.child("criteria"), plan));
  ECOS_TRY(read_costs(in, node.child("costs"), plan));
  for (const pugi::xml_node group : node.children("group")) {
    ECOS_TRY(in.expect(group, {}, {"kernel"}));
    std::vector<criteria::Kernel>& kernels = plan.groups.emplace_back().kernels;
    for (const pugi::xml_node kernel : group.children("kernel")) {
      kernels.push_back(ECOS_TRY(read_kernel(in, kernel, defined)));
    }
    if (kernels.empty()) return in.xml.refuse(group, "is empty; add a <kernel>");
  }
  if (plan.groups.empty()) return in.xml.refuse(node, "has no kernels; add a <group> with them");
  return plan;
}

Result<criteria::Criterion> read_criterion(const XmlTask& in, pugi::xml_node node) {
  criteria::Criterion criterion;
  if (!xml_text(node).empty()) criterion.weight = ECOS_TRY(in.number(node, 0, 1e9));
  const std::string text = xml_attribute(node, "limit");
  if (text.empty()) return criterion;
  const double limit = std::string_view(node.name()) == "time"
                           ? ECOS_TRY(in.xml.at(node, at("limit", parse_job_duration(text)))).count()
                           : ECOS_TRY(in.xml.at(node, at("limit", parse_number(text, 0, most_joules))));
  // The planner writes its largest figure cut down to an integer, and the plan that has it must pass. So
  // everything below the next integer does.
  if (limit > 0) criterion.limit = limit == std::floor(limit) ? std::nextafter(limit + 1, 0) : limit;
  return criterion;
}

Result<> read_decision(const XmlTask& in, pugi::xml_node decision) {
  ECOS_TRY(in.expect(decision, {"optimize"}));
  const pugi::xml_node optimize = decision.child("optimize");
  ECOS_TRY(in.expect(optimize, {"time", "energy", "resources"}));
  criteria::Objective& objective = in.task.request.objective;
  const criteria::Criterion time = ECOS_TRY(read_criterion(in, optimize.child("time")));
  objective.energy = ECOS_TRY(read_criterion(in, optimize.child("energy")));
  objective.core_hours = ECOS_TRY(read_criterion(in, optimize.child("resources")));
  if (time.limit) objective.run_limit = Seconds(*time.limit);
  if (time.weight + objective.energy.weight + objective.core_hours.weight > 0) objective.time.weight = time.weight;
  return {};
}

Result<> read_reservations(const XmlTask& in, pugi::xml_node pattern) {
  const auto add = [&](pugi::xml_node parent, const std::string& site) -> Result<> {
    ECOS_TRY(in.expect(parent, {}, {"reservation"}));
    for (const pugi::xml_node node : parent.children("reservation")) {
      if (xml_text(node).empty()) continue;
      in.task.request.reservations.push_back({site.empty() ? xml_attribute(node, "host") : site, xml_text(node)});
    }
    return {};
  };
  ECOS_TRY(add(pattern.child("reservations"), ""));
  ECOS_TRY(in.expect(pattern.child("hosts"), {}, {"host"}));
  for (const pugi::xml_node host : pattern.child("hosts").children("host")) {
    const std::string site = ECOS_TRY(in.xml.required(host, "id"));
    if (site.size() > 255) return in.xml.refuse(host, "the id is over 255 bytes long; use the site's name");
    ECOS_TRY(add(host, site));
  }
  return {};
}

}  // namespace

Result<> read_pattern(const XmlTask& in, pugi::xml_node pattern) {
  ECOS_TRY(in.expect(pattern, {"kernels", "classes", "plans", "decision", "reservations", "hosts"}));
  Definitions defined;
  ECOS_TRY(define_kernels(in, pattern.child("kernels"), defined));
  ECOS_TRY(define_classes(in, pattern.child("classes"), defined));
  ECOS_TRY(in.expect(pattern.child("plans"), {}, {"plan"}));
  std::set<std::string> ids;
  for (const pugi::xml_node node : pattern.child("plans").children("plan")) {
    criteria::Plan plan = ECOS_TRY(read_plan(in, node, defined));
    if (!ids.insert(plan.id).second) return in.xml.refuse(node, "a second plan {}; rename it", quote(plan.id));
    in.task.request.plans.push_back(std::move(plan));
  }
  if (ids.empty() && !defined.helpers.empty()) {
    return in.xml.refuse(pattern, "has kernels but no plan that gives their sizes; add <plans> with a <plan>");
  }
  ECOS_TRY(read_decision(in, pattern.child("decision")));
  return read_reservations(in, pattern);
}

}  // namespace ecos::broker::job_files
