#include "ecos/sim/model/lockstep.hpp"

#include <algorithm>
#include <limits>

namespace ecos::sim {
namespace {

/// Teams in one memory domain are not in step with each other, so each sees the others at their mean load. That load
/// depends on it in turn, but weakly.
constexpr int rounds_for_shared_domains = 3;

/// A team's step in one memory domain, until its last rank there arrives.
struct DomainStep {
  double seconds = 0;
  /// For each rank, the seconds that it worked.
  std::vector<double> arrivals;
  /// Rates times their seconds.
  DomainRates sum;
};

void add_to(DomainRates& sum, const DomainRates& rates, double weight) {
  sum.threads.resize(rates.threads.size());
  for (std::size_t i = 0; i < rates.threads.size(); ++i)
    sum.threads[i] = sum.threads[i].plus(rates.threads[i], Seconds(weight));
  sum.package += rates.package * weight;
  sum.dram += rates.dram * weight;
}

/// Rates are steady between two arrivals, and ranks that are alike arrive together. All are left polling.
DomainStep work_to_barrier(const Machine& machine, std::span<ThreadLoad> loads, std::span<const Rank> ranks) {
  DomainStep step{.arrivals = std::vector<double>(ranks.size())};
  step.sum.threads.resize(loads.size());
  for (const Rank& rank : ranks) loads[rank.thread].at_barrier = 0;
  const auto works = [&](const Rank& rank) { return loads[rank.thread].at_barrier == 0; };
  const auto left = [&](const Rank& rank) { return rank.instructions - step.sum.threads[rank.thread].work; };
  while (std::ranges::any_of(ranks, works)) {
    const DomainRates rates = solve(machine, loads);
    double seconds = std::numeric_limits<double>::infinity();
    for (const Rank& rank : ranks) {
      if (works(rank)) seconds = std::min(seconds, left(rank) / rates.threads[rank.thread].work);
    }
    add_to(step.sum, rates, seconds);
    step.seconds += seconds;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (!works(ranks[i]) || left(ranks[i]) > 1e-12 * ranks[i].instructions) continue;
      loads[ranks[i].thread].at_barrier = 1;
      step.arrivals[i] = step.seconds;
    }
  }
  return step;
}

/// Sets the rates of the team's domains, and leaves each rank's mean share of polling in `load`.
void solve_team(const Machine& machine, NodeLoad& load, std::size_t index, const NodeRates* uncapped, NodeRates& node) {
  const Team& team = load.teams[index];
  std::map<std::size_t, DomainStep> steps;
  double slowest = 0;
  for (const auto& [domain, ranks] : team.ranks) {
    steps[domain] = work_to_barrier(machine, load.domains[domain], ranks);
    slowest = std::max(slowest, steps[domain].seconds);
  }
  node.network.push_back(uncapped ? uncapped->network[node.network.size()]
                                  : slowest * team.waiting / (1 - team.waiting));
  const double period = slowest + node.network.back();

  for (const auto& [domain, ranks] : team.ranks) {
    const DomainStep& step = steps[domain];
    std::vector<ThreadLoad>& loads = load.domains[domain];
    DomainRates mean;
    add_to(mean, step.sum, 1 / period);
    if (step.seconds < period) add_to(mean, solve(machine, loads), 1 - step.seconds / period);
    for (std::size_t i = 0; i < ranks.size(); ++i) loads[ranks[i].thread].at_barrier = 1 - step.arrivals[i] / period;

    // Only a team's own step keeps its ranks at one pace.
    for (const Team& earlier : std::span(load.teams).first(index)) {
      if (!earlier.ranks.contains(domain)) continue;
      for (const Rank& rank : earlier.ranks.at(domain))
        mean.threads[rank.thread] = node.domains[domain].threads[rank.thread];
    }
    node.domains[domain] = std::move(mean);
  }
}

}  // namespace

NodeRates solve_node(const Machine& machine, NodeLoad load, const NodeRates* uncapped) {
  NodeRates node{std::vector<DomainRates>(load.domains.size()), {}};
  int rounds = 1;
  for (std::size_t domain = 0; domain < load.domains.size(); ++domain) {
    const auto teams = std::ranges::count_if(load.teams, [&](const Team& team) { return team.ranks.contains(domain); });
    if (teams == 0) node.domains[domain] = solve(machine, load.domains[domain]);
    if (teams > 1) rounds = rounds_for_shared_domains;
  }
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t team = 0; team < load.teams.size(); ++team) solve_team(machine, load, team, uncapped, node);
  }
  return node;
}

}  // namespace ecos::sim
