#include "ecos/governor/budget_policy.hpp"

#include <algorithm>

namespace ecos::budget {

BudgetPolicy::BudgetPolicy(const Topology& topology, std::span<const ClockDomain> domains,
                           const GovernorSettings& settings)
    : settings_(settings),
      keys_(topology.cpu_limit()),
      pool_(tuning::remembered_phases + topology.cpu_limit()),
      sockets_(topology.socket_limit(), settings.platform_power) {
  for (const ClockDomain& domain : domains) {
    if (domain.knob != Knob::core) break;
    const auto uncore = std::ranges::find_if(domains, [&](const ClockDomain& each) {
      return each.knob == Knob::uncore && each.cpus.contains(domain.cpus.front());
    });
    const Ladder ladder(domain, uncore == domains.end() ? nullptr : &*uncore);
    ladder_of_.push_back(static_cast<std::size_t>(std::ranges::find(ladders_, ladder) - ladders_.begin()));
    if (ladder_of_.back() == ladders_.size()) ladders_.push_back(ladder);
  }
  members_.reserve(topology.cpu_limit());
  jobs_.reserve(topology.cpu_limit());
}

void BudgetPolicy::wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& effects) {
  sort_into_jobs(input);
  pool_.start_sample();
  sockets_.start_sample(input.sample);
  for (JobControl& job : jobs_) job.measure(input.sample, sockets_, pool_);
  for (JobControl& job : jobs_) job.decide(input, sockets_, pool_, wishes, effects);
  sockets_.write_effects(effects);
  effects.known = true;
}

int BudgetPolicy::patience(int ticks) const {
  for (const JobControl& job : jobs_) ticks = job.patience(ticks);
  return ticks;
}

JobKey BudgetPolicy::key_of(const Constraint& constraint) const {
  Extent extent = constraint.job == 0 ? Extent::unknown : Extent::one_node;
  if (constraint.nodes > 1 || settings_.assume_parallel) extent = Extent::several_nodes;
  const double budget = constraint.max_slowdown.value_or(settings_.max_slowdown);
  return {constraint.job, settings_.survey ? std::min(budget, tuning::survey_budget) : budget, extent};
}

void BudgetPolicy::sort_into_jobs(const PolicyInput& input) {
  bool changed = members_.size() != input.threads.size();
  if (changed) {
    for (const ThreadView& view : input.threads) members_.push_back({&view, &ladders_[ladder_of_[view.domain]]});
  }
  for (Member& member : members_) {
    const JobKey key = key_of(input.constraints[member.view->cpu]);
    if (key == keys_[member.view->cpu]) continue;
    keys_[member.view->cpu] = key;
    member = {member.view, member.ladder};
    changed = true;
  }
  if (!changed) return;

  const auto key_of_member = [&](const Member& member) { return keys_[member.view->cpu]; };
  std::ranges::sort(members_, {}, [&](const Member& member) { return std::pair(key_of_member(member), member.view); });
  std::erase_if(jobs_, [&](const JobControl& job) {
    return !std::ranges::binary_search(members_, job.key(), std::less(), key_of_member);
  });
  for (auto first = members_.begin(); first != members_.end();) {
    const JobKey key = key_of_member(*first);
    const auto last = std::ranges::upper_bound(members_, key, std::less(), key_of_member);
    auto job = std::ranges::find(jobs_, key, &JobControl::key);
    if (job == jobs_.end()) job = jobs_.emplace(job, key, ++last_serial_, settings_.survey);
    job->set_members({first, last});
    first = last;
  }
}

}  // namespace ecos::budget
