#include "ecos/governor/governor.hpp"

#include <algorithm>
#include <utility>

#include "ecos/governor/budget_policy.hpp"
#include "ecos/governor/progress/measure.hpp"
#include "ecos/governor/threshold.hpp"

namespace ecos {
namespace {

class FixedPolicy final : public Policy {
 public:
  explicit FixedPolicy(const GovernorSettings& settings)
      : core_(settings.fixed_cap), uncore_(settings.fixed_uncore_cap) {}

  void wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& /*effects*/) override {
    for (std::size_t i = 0; i < wishes.size(); ++i) {
      const ThreadView& thread = input.threads[i];
      wishes[i].core = when_idle(input.domains[thread.domain]);
      if (thread.uncore_domain) wishes[i].uncore = when_idle(input.domains[*thread.uncore_domain]);
    }
  }
  Choice when_idle(const ClockDomain& domain) const override {
    if (domain.knob == Knob::core) return {step_for(domain, core_), Reason::fixed};
    return {uncore_ ? step_for(domain, uncore_) : std::nullopt, Reason::fixed};
  }

 private:
  std::optional<Frequency> core_;
  std::optional<Frequency> uncore_;
};

std::unique_ptr<Policy> make_policy(const Topology& topology, std::span<const ClockDomain> domains,
                                    const GovernorSettings& settings) {
  if (settings.policy == PolicyKind::budget || settings.survey)
    return std::make_unique<budget::BudgetPolicy>(topology, domains, settings);
  if (settings.policy == PolicyKind::fixed) return std::make_unique<FixedPolicy>(settings);
  return std::make_unique<ThresholdPolicy>(topology, settings.threshold);
}

/// Counts that no CPU can produce, whatever the source claims about them.
bool plausible(const ThreadSample& thread) {
  const auto countable = [](double count) { return count >= 0 && count < 1e15; };
  return countable(thread.cycles) && countable(thread.stall_cycles) && countable(thread.instructions) &&
         countable(thread.misses) && countable(thread.flops) && countable(thread.busy.count()) &&
         thread.stall_cycles <= thread.cycles * 1.5 + 1e6;
}

bool faster(Cap a, Cap b) { return b && (!a || *a > *b); }

}  // namespace

Cap step_for(const ClockDomain& domain, std::optional<Frequency> limit) {
  if (domain.steps.empty() || (limit && *limit >= domain.baseline)) return std::nullopt;
  if (!limit) return domain.steps.back();
  const auto step = std::ranges::find_if(domain.steps, [&](Frequency candidate) { return candidate <= *limit; });
  return step == domain.steps.end() ? domain.steps.back() : *step;
}

Governor::Governor(const Topology& topology, const std::vector<ClockDomain>& domains, const GovernorSettings& settings)
    : Governor(topology, domains, make_policy(topology, domains, settings), settings.platform_power) {
  if (settings.survey) decision_.effects.prospects.resize(topology.cpu_limit());
}

Governor::Governor(const Topology& topology, std::vector<ClockDomain> domains, std::unique_ptr<Policy> policy,
                   std::optional<Power> platform_power)
    : domains_(std::move(domains)),
      policy_(std::move(policy)),
      limiter_(topology, domains_, platform_power),
      members_(domains_.size()),
      counted_(topology.cpu_limit()),
      obstacles_(domains_.size()),
      neighbourhoods_(topology.memory_domain_limit()) {
  std::vector<const Core*> core_of(topology.cpu_limit());
  for (const Core& core : topology.cores) {
    for (const Cpu cpu : core.cpus) core_of[cpu] = &core;
  }
  for (std::size_t domain = 0; domain < domains_.size() && domains_[domain].knob == Knob::core; ++domain) {
    for (const Cpu cpu : domains_[domain].cpus) {
      const Core& core = *core_of.at(cpu);
      const auto uncore = std::ranges::find_if(
          domains_, [&](const ClockDomain& each) { return each.knob == Knob::uncore && each.cpus.contains(cpu); });
      ThreadView thread{.cpu = cpu, .socket = core.socket, .memory_domain = core.memory_domain, .domain = domain};
      if (uncore != domains_.end()) thread.uncore_domain = static_cast<std::size_t>(uncore - domains_.begin());
      members_[domain].push_back(threads_.size());
      if (thread.uncore_domain) members_[*thread.uncore_domain].push_back(threads_.size());
      threads_.push_back(thread);
    }
  }
  wishes_.resize(threads_.size());
  decision_.caps.resize(domains_.size());
  decision_.reasons.resize(domains_.size(), Reason::no_counters);
  decision_.effects.time_lost.resize(topology.cpu_limit());
  decision_.effects.progress.resize(topology.cpu_limit());
  decision_.effects.uncapped_energy_ratio.resize(topology.socket_limit());
}

const Decision& Governor::decide(const Sample& sample, std::span<const CapInForce> in_force,
                                 std::span<const Constraint> constraints, std::optional<Power> power_limit) {
  survey(sample, in_force, constraints);
  policy_->wish({sample, threads_, domains_, constraints}, wishes_, decision_.effects);
  for (std::size_t domain = 0; domain < domains_.size(); ++domain) {
    const Choice choice = settle(domain);
    decision_.caps[domain] = choice.cap;
    decision_.reasons[domain] = choice.reason;
  }
  decision_.power_limit = limiter_.restrict({sample, threads_, domains_, constraints}, in_force, power_limit,
                                            decision_.caps, decision_.reasons);
  const int rest = pace_.rest(sample, decision_.effects.progress, in_force, decision_.caps);
  decision_.rest = power_limit ? 0 : policy_->patience(rest);
  return decision_;
}

void Governor::survey(const Sample& sample, std::span<const CapInForce> in_force,
                      std::span<const Constraint> constraints) {
  std::vector<ThreadProgress>& progress = decision_.effects.progress;
  for (Cpu cpu = 0; cpu < progress.size(); ++cpu) {
    const ThreadSample& counts = sample.threads[cpu];
    counted_[cpu] = counts.valid && plausible(counts) ? 1 : 0;
    progress[cpu] = {counted_[cpu] == 1 && counts.active(sample.elapsed) ? measure_of(counts) : Measure::none};
  }
  for (std::size_t domain = 0; domain < domains_.size(); ++domain) {
    obstacles_[domain] = domains_[domain].knob == Knob::core ? obstacle(domain, sample, in_force, constraints)
                                                             : uncore_obstacle(domain, in_force, constraints);
  }
  std::ranges::fill(neighbourhoods_, Neighbourhood{});
  for (ThreadView& thread : threads_) {
    thread.running = progress[thread.cpu].measure != Measure::none;
    thread.uncore_free = thread.uncore_domain && !obstacles_[*thread.uncore_domain];
    const std::optional<Reason> own = obstacles_[thread.domain];
    // Under a power limit the clocks are not the policy's, so it could learn nothing.
    thread.governed =
        thread.running && (!own || (own == Reason::no_steps && thread.uncore_free)) && !limiter_.binding();
    if (thread.uncore_domain) thread.uncore_in_force = in_force[*thread.uncore_domain].cap;
    thread.in_force = in_force[thread.domain].cap;
    if (!thread.running) continue;
    neighbourhoods_[thread.memory_domain].stall_sum += sample.threads[thread.cpu].stall_ratio();
    neighbourhoods_[thread.memory_domain].threads += 1;
  }
  for (ThreadView& thread : threads_) {
    const Neighbourhood& around = neighbourhoods_[thread.memory_domain];
    thread.neighbourhood_stalls = around.threads > 0 ? around.stall_sum / around.threads : 0;
  }
}

std::optional<Reason> Governor::obstacle(std::size_t domain, const Sample& sample, std::span<const CapInForce> in_force,
                                         std::span<const Constraint> constraints) const {
  bool counted = sample.elapsed > Seconds(0) && sample.weight > 0 && sample.weight < 1e9;
  for (const Cpu cpu : domains_[domain].cpus) {
    if (constraints[cpu].hold) return constraints[cpu].hold;
    counted = counted && counted_[cpu] == 1;
  }
  if (!counted) return Reason::no_counters;
  if (!in_force[domain].writable) return Reason::not_writable;
  if (domains_[domain].steps.empty()) return Reason::no_steps;
  return std::nullopt;
}

/// An uncore serves all of its CPUs, so whatever holds one of them at full speed holds it too.
std::optional<Reason> Governor::uncore_obstacle(std::size_t domain, std::span<const CapInForce> in_force,
                                                std::span<const Constraint> constraints) const {
  for (const std::size_t member : members_[domain]) {
    const Cpu cpu = threads_[member].cpu;
    const std::optional<Reason> own = obstacles_[threads_[member].domain];
    const bool vacant = counted_[cpu] == 1 && decision_.effects.progress[cpu].measure == Measure::none;
    const bool harmless = own == Reason::no_steps || (vacant && (own == Reason::no_job || own == Reason::not_writable));
    if (own && !harmless) return own;
    if (constraints[cpu].gpus) return Reason::job_gpus;
  }
  // The work on a CPU without CPUFreq is not followed.
  if (!in_force[domain].writable || members_[domain].size() < domains_[domain].cpus.size()) return Reason::not_writable;
  if (domains_[domain].steps.empty()) return Reason::no_steps;
  return std::nullopt;
}

/// The most demanding of the domain's running threads decides.
Choice Governor::settle(std::size_t domain) const {
  if (obstacles_[domain]) return {std::nullopt, *obstacles_[domain]};
  const Choice* winner = nullptr;
  for (const std::size_t member : members_[domain]) {
    const Choice& wish = domains_[domain].knob == Knob::core ? wishes_[member].core : wishes_[member].uncore;
    if (threads_[member].governed && (!winner || faster(wish.cap, winner->cap))) winner = &wish;
  }
  return winner ? *winner : policy_->when_idle(domains_[domain]);
}

}  // namespace ecos
