#include "ecos/clocks/domains.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace ecos {
namespace {

constexpr Frequency step_size = megahertz(100);

class Groups {
 public:
  explicit Groups(std::size_t size) : parent_(size) { std::iota(parent_.begin(), parent_.end(), 0); }

  Cpu leader(Cpu cpu) {
    while (parent_[cpu] != cpu) cpu = parent_[cpu] = parent_[parent_[cpu]];
    return cpu;
  }
  void join(Cpu cpu, const CpuSet& others, const CpuSet& online) {
    for (const Cpu other : others) {
      if (online.contains(other)) parent_[leader(other)] = leader(cpu);
    }
  }

 private:
  std::vector<Cpu> parent_;
};

std::vector<Frequency> steps_between(const CpufreqPolicy& policy, Frequency floor, Frequency baseline) {
  std::vector<Frequency> steps = policy.table;
  if (steps.empty()) {
    for (auto n = static_cast<int>(std::min(baseline / step_size, 100.0)); n > 0; --n) {
      if (!rounds_to(baseline, step_size * n)) steps.push_back(step_size * n);
    }
  }
  std::erase_if(steps, [&](Frequency step) { return step < floor || step >= baseline; });
  return steps;
}

}  // namespace

DomainLayout lay_out_domains(const Topology& topology, std::span<const CpufreqPolicy> policies,
                             std::span<const Frequency> baselines, std::optional<Frequency> floor) {
  const CpuSet online = topology.cpus();
  Groups groups(topology.cpu_limit());
  for (const Core& core : topology.cores) groups.join(core.cpus.front(), core.cpus, online);
  for (const CpufreqPolicy& policy : policies) {
    groups.join(policy.handle, policy.cpus, online);
    groups.join(policy.handle, policy.coupled, online);
  }

  DomainLayout layout;
  std::map<Cpu, std::size_t> domain_of;
  for (std::size_t i = 0; i < policies.size(); ++i) {
    const auto [place, fresh] = domain_of.emplace(groups.leader(policies[i].handle), layout.policies.size());
    if (fresh) layout.policies.emplace_back();
    layout.policies[place->second].push_back(i);
  }
  layout.domains.resize(layout.policies.size());
  for (const Cpu cpu : online) {
    const auto domain = domain_of.find(groups.leader(cpu));
    if (domain != domain_of.end()) layout.domains[domain->second].cpus.add(cpu);
  }
  for (std::size_t d = 0; d < layout.domains.size(); ++d) {
    ClockDomain& domain = layout.domains[d];
    Frequency lowest = floor.value_or(Frequency());
    for (const std::size_t i : layout.policies[d]) {
      domain.baseline = std::max(domain.baseline, baselines[i]);
      lowest = std::max(lowest, policies[i].bottom);
    }
    domain.steps = steps_between(policies[layout.policies[d].front()], lowest, domain.baseline);
  }
  return layout;
}

}  // namespace ecos
