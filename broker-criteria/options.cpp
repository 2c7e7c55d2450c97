#include "ecos/broker-criteria/options.hpp"

#include <algorithm>
#include <set>

#include "ecos/base/text.hpp"

namespace ecos::criteria {
namespace {

constexpr std::size_t most_reasons = 3;

bool listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Turns an amount into nodes and cores of the option's type, and fails if they do not fit it.
Result<> size_option(const Amount& amount, Option& option) {
  const NodeType& type = *option.type;
  const std::int64_t process = std::max<std::int64_t>(amount.cores_per_process, 1);
  const std::int64_t usable = std::max(type.cores / process, std::int64_t{1}) * process;
  const std::int64_t per_node = amount.cores_per_node > 0 ? amount.cores_per_node : usable;
  option.nodes = amount.nodes > 0 ? amount.nodes : divide_up(amount.cores, per_node);
  option.cores = amount.cores > 0 ? amount.cores : option.nodes * per_node;
  option.charged = amount.whole_nodes ? option.nodes * type.cores : option.cores;
  if (type.cores <= 0 || type.nodes <= 0) return fail("{} has no node that is up", place_of(option));
  if (option.nodes > type.nodes) {
    return fail("it does not fit: it needs {} nodes, and {} has {}", option.nodes, place_of(option), type.nodes);
  }
  if (const auto needed = std::max(per_node, divide_up(divide_up(option.cores, process), option.nodes) * process);
      needed > type.cores) {
    return fail("it does not fit: it needs {} cores a node, and {} has {}", needed, place_of(option), type.cores);
  }
  return {};
}

Result<> check_type_limits(const Plan& plan, const Option& option) {
  const NodeType& type = *option.type;
  if (type.max_nodes && option.nodes > *type.max_nodes) {
    return fail("it needs {} nodes, and {} gives a job at most {}", option.nodes, place_of(option), *type.max_nodes);
  }
  if (type.max_time && plan.time > *type.max_time)
    return fail("it takes {}, and {} allows {}", show(plan.time), place_of(option), show(type.max_time));
  return {};
}

EnergyEstimate draw_from(const BusyPower& busy, EnergySource source, const Option& option) {
  const Seconds node_time(static_cast<double>(option.charged) / static_cast<double>(option.type->cores));
  const Power platform = busy.scope == Scope::package ? option.type->platform_power : Power();
  return {(busy.power + platform) * node_time, source, busy.scope, platform * node_time, busy.spread};
}

void estimate_option(const Task& task, const Request& request, const Estimates& estimates, Seconds least_wait,
                     Option& option) {
  const Site& site = *option.site;
  const NodeType& type = *option.type;
  const auto reservation = std::ranges::find_if(
      task.reservations, [&](const Reservation& each) { return each.site.empty() || each.site == site.name; });
  if (reservation != task.reservations.end()) {
    option.reservation = &*reservation;
    option.wait = {.median = least_wait, .source = "reservation"};
  } else {
    const auto predicted = estimates.wait ? estimates.wait(request) : std::nullopt;
    option.wait = predicted.value_or(request.foreseen.value_or(WaitEstimate{site.wait, std::nullopt, "sites file"}));
    if (option.wait.median < least_wait)
      option.wait = {least_wait, std::nullopt, request.foreseen.value_or(option.wait).source};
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
             std::ranges::any_of(site.node_types, [&](const NodeType& type) { return answers_to(choice, site, type); });
  }
  if (exists && task.partitions.empty()) return "the job does not allow its site";
  if (exists)
    return fmt::format("no allowed site has such nodes in the partition {}", quote(join(task.partitions, ",")));
  return fmt::format("{} has no node type {}", choice.site.empty() ? "the sites file" : printable(choice.site),
                     quote(choice.node_type));
}

class OptionFinder {
 public:
  OptionFinder(const Task& task, const Plan& plan, const SiteIndex& sites, const Estimates& estimates)
      : task_(task), plan_(plan), sites_(sites), estimates_(estimates) {}

  Result<std::vector<Option>> find(const Kernel& kernel) {
    options_.clear();
    reasons_.clear();
    for (const Alternative& alternative : kernel.alternatives) {
      if (alternative.choices.empty()) try_choice(kernel, {}, alternative.amount);
      for (const NodeChoice& choice : alternative.choices) try_choice(kernel, choice, alternative.amount);
    }
    if (!options_.empty()) return std::move(options_);
    return fail("{}", reasons_.empty() ? "the plan gives it no resources" : join(reasons_, "; "));
  }

 private:
  void try_choice(const Kernel& kernel, const NodeChoice& choice, const Amount& amount) {
    const auto places = sites_.allowed(choice);
    for (const auto& [site, type] : places) {
      if (const Result<> added = add_option(kernel, {site, type, &amount}); !added) note(added.error().message);
    }
    if (places.empty() && reasons_.size() < most_reasons) note(explain_absence(task_, choice, sites_.sites()));
  }

  Result<> add_option(const Kernel& kernel, Option option) {
    const Amount& amount = *option.amount;
    if (amount.cores <= 0 && amount.nodes <= 0) return fail("the plan gives neither cores nor nodes");
    const Result<> fits = size_option(amount, option);
    Request request{*option.site,       *option.type, option.nodes, option.cores, plan_.time,
                    amount.whole_nodes, &plan_,       &kernel,      &amount};
    const Verdict verdict = estimates_.verdict ? estimates_.verdict(request) : Verdict{};
    if (!verdict.refusal.empty()) return fail("{}{}", verdict.refusal, fits ? "" : "; " + fits.error().message);
    if (!verdict.accepted) ECOS_TRY(fits);
    option.accepted = verdict.accepted;
    if (verdict.nodes > 0) request.nodes = option.nodes = verdict.nodes;
    if (verdict.cores > 0) option.cores = verdict.cores;
    if (verdict.charged > 0) request.cores = option.charged = verdict.charged;
    if (!verdict.beyond_limits) ECOS_TRY(check_type_limits(plan_, option));
    request.foreseen = verdict.wait;
    estimate_option(task_, request, estimates_, verdict.least_wait, option);
    options_.push_back(std::move(option));
    return {};
  }

  void note(std::string reason) {
    if (reasons_.size() < most_reasons && !listed(reasons_, reason)) reasons_.push_back(std::move(reason));
  }

  const Task& task_;
  const Plan& plan_;
  const SiteIndex& sites_;
  const Estimates& estimates_;
  std::vector<Option> options_;
  std::vector<std::string> reasons_;
};

}  // namespace

SiteIndex::SiteIndex(const Task& task, std::span<const Site> sites) : sites_(sites) {
  const auto wanted = [&](const NodeType& each) {
    return listed(task.partitions, each.partition.empty() ? each.name : each.partition);
  };
  for (const Site& site : sites) {
    const bool named = task.sites.empty() || listed(task.sites, site.name);
    if (!site.unavailable.empty() || !named || listed(task.excluded_sites, site.name)) continue;
    // Where a site names no partitions, its node types may bear their names. Else no partition can rule it out.
    const bool has_wanted = std::ranges::any_of(site.node_types, wanted);
    for (const NodeType& type : site.node_types) {
      if (!task.partitions.empty() && !wanted(type) && (has_wanted || !type.partition.empty())) continue;
      for (const std::string_view site_name : std::set<std::string_view>{"", site.name}) {
        for (const std::string_view type_name : std::set<std::string_view>{"", type.name})
          places_[{site_name, type_name}].emplace_back(&site, &type);
      }
    }
  }
}

std::span<const SiteIndex::Place> SiteIndex::allowed(const NodeChoice& choice) const {
  const auto found = places_.find({choice.site, choice.node_type});
  return found == places_.end() ? std::span<const Place>() : found->second;
}

std::string place_of(const Option& option) { return printable(option.site->name + '/' + option.type->name); }

Result<std::vector<Slot>> find_options(const Task& task, const Plan& plan, const SiteIndex& sites,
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
