#include "ecos/broker-criteria/options.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"

namespace ecos::criteria {
namespace {

constexpr std::size_t most_reasons = 3;

bool listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Turns an amount into nodes and cores of the option's type.
Result<> size_option(const Amount& amount, Option& option) {
  const NodeType& type = *option.type;
  if (amount.cores <= 0 && amount.nodes <= 0) return fail("the plan gives neither cores nor nodes");
  if (type.cores <= 0 || type.nodes <= 0) return fail("{} has no node that is up", place_of(option));
  const std::int64_t process = std::max<std::int64_t>(amount.cores_per_process, 1);
  const std::int64_t usable = std::max(type.cores / process, std::int64_t{1}) * process;
  const std::int64_t per_node = amount.cores_per_node > 0 ? amount.cores_per_node : usable;
  option.nodes = amount.nodes > 0 ? amount.nodes : divide_up(amount.cores, per_node);
  if (option.nodes > type.nodes) {
    return fail("it does not fit: it needs {} nodes, and {} has {}", option.nodes, place_of(option), type.nodes);
  }
  option.cores = amount.cores > 0 ? amount.cores : option.nodes * per_node;
  if (const auto needed = std::max(per_node, divide_up(divide_up(option.cores, process), option.nodes) * process);
      needed > type.cores) {
    return fail("it does not fit: it needs {} cores a node, and {} has {}", needed, place_of(option), type.cores);
  }
  if (type.max_nodes && option.nodes > *type.max_nodes) {
    return fail("it needs {} nodes, and {} gives a job at most {}", option.nodes, place_of(option), *type.max_nodes);
  }
  option.charged = amount.whole_nodes ? option.nodes * type.cores : option.cores;
  return {};
}

EnergyEstimate draw_from(const BusyPower& busy, EnergySource source, const Option& option) {
  const Seconds node_time(static_cast<double>(option.charged) / static_cast<double>(option.type->cores));
  const Power platform = busy.scope == Scope::package ? option.type->platform_power : Power();
  return {(busy.power + platform) * node_time, source, busy.scope, platform * node_time, busy.spread};
}

void estimate_option(const Task& task, const Plan& plan, const Estimates& estimates, Option& option) {
  const Site& site = *option.site;
  const NodeType& type = *option.type;
  const Request request{site, type, option.nodes, option.cores, plan.time, option.amount->whole_nodes};
  const auto reservation = std::ranges::find_if(
      task.reservations, [&](const Reservation& each) { return each.site.empty() || each.site == site.name; });
  if (reservation != task.reservations.end()) {
    option.reservation = &*reservation;
    option.wait = {.source = "reservation"};
  } else {
    const auto predicted = estimates.wait ? estimates.wait(request) : std::nullopt;
    option.wait = predicted.value_or(WaitEstimate{site.wait, std::nullopt, "sites file"});
  }
  if (site.bandwidth > 0) option.transfer = Seconds(task.input_bytes / *site.bandwidth);

  const Recorded recorded = estimates.recorded ? estimates.recorded(request) : Recorded{};
  if (recorded.run > Seconds(0)) option.recorded_run = recorded.run;
  if (recorded.power && recorded.power->power > Power()) {
    option.draw = draw_from(*recorded.power, EnergySource::records, option);
  } else if (type.monitored && type.monitored->power > Power()) {
    option.draw = draw_from(*type.monitored, EnergySource::monitoring, option);
  } else if (type.power > Power()) {
    option.draw = draw_from({*type.power}, EnergySource::site, option);
  }
}

/// Why no node type answers to the choice.
std::string explain_absence(const Task& task, const NodeChoice& choice, std::span<const Site> sites) {
  const auto known = [&](const std::string& name) {
    return std::ranges::find(sites, name, &Site::name) != sites.end();
  };
  if (!choice.site.empty() && !known(choice.site)) return fmt::format("the site {} is unknown", quote(choice.site));
  if (!task.sites.empty() && std::ranges::none_of(task.sites, known)) {
    return fmt::format("the site {} is unknown", quote(task.sites.front()));
  }
  bool exists = false;
  for (const Site& site : sites) {
    if (!choice.site.empty() && choice.site != site.name) continue;
    if (!site.unavailable.empty() && (task.sites.empty() || listed(task.sites, site.name))) {
      return fmt::format("{} is left out: {}", printable(site.name), site.unavailable);
    }
    exists = exists ||
             std::ranges::any_of(site.node_types, [&](const NodeType& type) { return allows({}, choice, site, type); });
  }
  if (exists && task.partitions.empty()) return "the job does not allow its site";
  if (exists)
    return fmt::format("no allowed site has such nodes in the partition {}", quote(join(task.partitions, ",")));
  return fmt::format("{} has no node type {}", choice.site.empty() ? "the sites file" : printable(choice.site),
                     quote(choice.node_type));
}

class OptionFinder {
 public:
  OptionFinder(const Task& task, const Plan& plan, std::span<const Site> sites, const Estimates& estimates)
      : task_(task), plan_(plan), sites_(sites), estimates_(estimates) {}

  Result<std::vector<Option>> find(const Kernel& kernel) {
    options_.clear();
    reasons_.clear();
    for (const Alternative& alternative : kernel.alternatives) {
      if (alternative.choices.empty()) try_choice({}, alternative.amount);
      for (const NodeChoice& choice : alternative.choices) try_choice(choice, alternative.amount);
    }
    if (!options_.empty()) return std::move(options_);
    return fail("{}", reasons_.empty() ? "the plan gives it no resources" : join(reasons_, "; "));
  }

 private:
  void try_choice(const NodeChoice& choice, const Amount& amount) {
    bool found = false;
    for (const Site& site : sites_) {
      for (const NodeType& type : site.node_types) {
        if (!allows(task_, choice, site, type)) continue;
        found = true;
        try_option({&site, &type, &amount});
      }
    }
    if (!found) note(explain_absence(task_, choice, sites_));
  }

  void try_option(Option option) {
    if (const Result<> sized = size_option(*option.amount, option); !sized) {
      note(sized.error().message);
    } else if (option.type->max_time && plan_.time > *option.type->max_time) {
      note(fmt::format("it takes {}, and {} allows {}", show(plan_.time), place_of(option),
                       show(option.type->max_time)));
    } else {
      estimate_option(task_, plan_, estimates_, option);
      options_.push_back(std::move(option));
    }
  }

  void note(std::string reason) {
    if (reasons_.size() < most_reasons && !listed(reasons_, reason)) reasons_.push_back(std::move(reason));
  }

  const Task& task_;
  const Plan& plan_;
  std::span<const Site> sites_;
  const Estimates& estimates_;
  std::vector<Option> options_;
  std::vector<std::string> reasons_;
};

}  // namespace

bool allows(const Task& task, const NodeChoice& choice, const Site& site, const NodeType& type) {
  // Where a site names no partitions, its node types may bear their names. Else no partition can rule it out.
  const auto wanted = [&](const NodeType& each) {
    return listed(task.partitions, each.partition.empty() ? each.name : each.partition);
  };
  const bool in_partition = task.partitions.empty() || wanted(type) ||
                            (type.partition.empty() && std::ranges::none_of(site.node_types, wanted));
  return (choice.site.empty() || choice.site == site.name) &&
         (choice.node_type.empty() || choice.node_type == type.name) && site.unavailable.empty() &&
         (task.sites.empty() || listed(task.sites, site.name)) && !listed(task.excluded_sites, site.name) &&
         in_partition;
}

std::string place_of(const Option& option) { return printable(option.site->name + '/' + option.type->name); }

Result<std::vector<Slot>> find_options(const Task& task, const Plan& plan, std::span<const Site> sites,
                                       const Estimates& estimates) {
  OptionFinder finder(task, plan, sites, estimates);
  std::vector<Slot> slots;
  const bool several = plan.groups.size() > 1 || (!plan.groups.empty() && plan.groups.front().kernels.size() > 1);
  for (std::size_t group = 0; group < plan.groups.size(); ++group) {
    for (const Kernel& kernel : plan.groups[group].kernels) {
      Result<std::vector<Option>> options = finder.find(kernel);
      if (several) options = at("kernel " + printable(kernel.id), std::move(options));
      slots.push_back({&kernel, group, ECOS_TRY(std::move(options))});
    }
  }
  if (slots.empty()) return fail("the plan has no kernel");
  return slots;
}

}  // namespace ecos::criteria
