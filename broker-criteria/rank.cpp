#include "ecos/broker-criteria/rank.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "ecos/broker-criteria/explain.hpp"
#include "ecos/broker-criteria/search.hpp"

namespace ecos::criteria {
namespace {

class Ranker {
 public:
  Ranker(const Task& task, std::span<const Site> sites, const Estimates& estimates)
      : task_(task), sites_(task, sites), estimates_(estimates) {}

  Ranking run() {
    for (std::size_t index = 0; index < task_.plans.size(); ++index) {
      const Plan& plan = task_.plans[index];
      if (!plan.open || !add_each_node_type(plan, index)) add(plan, index);
    }
    std::vector<std::size_t> order(keys_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return keys_[i]; });
    Ranking ranking{.rejected = std::move(rejected_)};
    for (const std::size_t i : order) ranking.allocations.push_back(std::move(allocations_[i]));
    explain(ranking.allocations, task_.objective);
    return ranking;
  }

 private:
  /// The merit, the preference, and then the criteria that have no weight. The plans' own order comes last.
  using Key = std::tuple<int, double, double, double>;

  /// False if the plan allows no node type at all.
  bool add_each_node_type(const Plan& open, std::size_t index) {
    const std::size_t before = allocations_.size() + rejected_.size();
    for (const Site& site : sites_.sites()) {
      const bool wanted = task_.sites.empty() || std::ranges::find(task_.sites, site.name) != task_.sites.end();
      if (wanted && !site.unavailable.empty())
        rejected_.push_back({site.name, "the site is left out: " + site.unavailable});
      for (const SiteIndex::Place& place : sites_.allowed({site.name})) {
        if (const auto plan = narrow(open, site, *place.second)) add(*plan, index);
      }
    }
    return allocations_.size() + rejected_.size() > before;
  }

  /// The plan with all its kernels on one node type, if they may go there.
  static std::optional<Plan> narrow(Plan plan, const Site& site, const NodeType& type) {
    plan.id = site.name + '/' + type.name;
    const auto allowed = [&](const NodeChoice& choice) { return answers_to(choice, site, type); };
    for (Group& group : plan.groups) {
      for (Kernel& kernel : group.kernels) {
        std::erase_if(kernel.alternatives, [&](const Alternative& each) {
          return !each.choices.empty() && std::ranges::none_of(each.choices, allowed);
        });
        if (kernel.alternatives.empty()) return std::nullopt;
        for (Alternative& each : kernel.alternatives) each.choices = {{site.name, type.name}};
      }
    }
    return plan;
  }

  void add(const Plan& plan, std::size_t index) {
    const Problem problem(task_, plan, estimates_.now);
    const Result<std::vector<Slot>> slots = find_options(task_, plan, sites_, estimates_);
    const Result<Found> found = slots.and_then([&](const std::vector<Slot>& all) { return search(problem, all); });
    if (!found) {
      rejected_.push_back({plan.id, found.error().message});
      return;
    }
    const Merit merit = merit_of(found->costs, task_.objective);
    // Rounding makes equal costs tie, whatever the order in which they were summed.
    keys_.emplace_back(merit.unknown, std::round(merit.score * 1e9), -plan.preference,
                       merit_of(found->costs, {.time = {}}, 1).score);
    Allocation& allocation = allocations_.emplace_back(describe(problem, *slots, *found));
    allocation.plan_index = index;
    if (merit.unknown == 0) allocation.score = merit.score;
  }

  static Allocation describe(const Problem& problem, std::span<const Slot> slots, const Found& found) {
    const Option& last = **std::ranges::max_element(found.chosen, {}, &Option::delay);
    Allocation allocation{.plan = problem.plan().id,
                          .wait = last.wait,
                          .transfer = last.transfer,
                          .run = problem.run(found.chosen),
                          .energy = problem.energy(found.chosen),
                          .core_hours = found.costs.core_hours,
                          .proven = found.proven};
    allocation.run_recorded = allocation.run && allocation.run != problem.busy();
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const Option& option = *found.chosen[i];
      const Amount& amount = *option.amount;
      allocation.placements.push_back({slots[i].kernel->id, slots[i].kernel->helpers, slots[i].group, option.site->name,
                                       option.type->name, option.type->partition,
                                       option.reservation ? option.reservation->name : "", option.nodes, option.cores,
                                       amount.cores_per_node, amount.whole_nodes, option.charged, option.accepted});
    }
    return allocation;
  }

  const Task& task_;
  SiteIndex sites_;
  const Estimates& estimates_;
  std::vector<Allocation> allocations_;
  std::vector<Key> keys_;
  std::vector<Rejection> rejected_;
};

}  // namespace

std::string_view name_of(EnergySource source) {
  constexpr std::array<std::string_view, 4> names{"records", "plan", "prometheus", "sites file"};
  return names.at(static_cast<std::size_t>(source));
}

Ranking rank(const Task& task, std::span<const Site> sites, const Estimates& estimates) {
  return Ranker(task, sites, estimates).run();
}

}  // namespace ecos::criteria
