#include "ecos/clocks/core_clock.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace ecos {
namespace {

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

std::vector<Frequency> steps_of(const CpufreqPolicy& policy, Frequency floor, Frequency baseline) {
  if (policy.table.empty()) return steps_between(floor, baseline);
  std::vector<Frequency> steps = policy.table;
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
    const auto [place, fresh] = domain_of.emplace(groups.leader(policies[i].handle), layout.limits.size());
    if (fresh) layout.limits.emplace_back();
    layout.limits[place->second].push_back(i);
  }
  layout.domains.resize(layout.limits.size());
  for (const Cpu cpu : online) {
    const auto domain = domain_of.find(groups.leader(cpu));
    if (domain != domain_of.end()) layout.domains[domain->second].cpus.add(cpu);
  }
  for (std::size_t d = 0; d < layout.domains.size(); ++d) {
    ClockDomain& domain = layout.domains[d];
    Frequency lowest = floor.value_or(Frequency());
    for (const std::size_t i : layout.limits[d]) {
      domain.baseline = std::max(domain.baseline, baselines[i]);
      lowest = std::max(lowest, policies[i].bottom);
    }
    domain.steps = steps_of(policies[layout.limits[d].front()], lowest, domain.baseline);
  }
  return layout;
}

std::vector<FoundLimit> CoreClockDriver::find(const Topology& topology) {
  policies_ = read_policies(topology.cpus());
  const Cpu first = policies_.empty() ? topology.cpus().front() : policies_.front().handle;
  driver_file_ = Attribute(cpufreq_path(first, "scaling_driver"));
  std::vector<FoundLimit> found;
  found.reserve(policies_.size());
  for (const CpufreqPolicy& policy : policies_) {
    found.push_back({{policy.cpus},
                     cpufreq_path(policy.handle, "scaling_max_freq"),
                     policy.top,
                     policy.limit,
                     policy.unlimited,
                     policy.driver});
  }
  return found;
}

bool CoreClockDriver::outdated(const CpuSet& foreign) {
  if (policies_.empty()) return driver_file_.text().has_value();
  // One policy a tick, in turn: a site mostly moves all minima at once.
  const std::size_t index = next_look_++ % policies_.size();
  return driver_file_.text() != policies_.front().driver ||
         (!policies_[index].cpus.intersects(foreign) && minimum_moved(index));
}

bool CoreClockDriver::minimum_moved(std::size_t index) { return ecos::minimum_moved(policies_[index]); }

Frequency CoreClockDriver::measure(const ClockDomain& domain, const Sample& sample) {
  Frequency fastest;
  for (const Cpu cpu : domain.cpus) fastest = std::max(fastest, sample.threads[cpu].cycle_rate(sample.elapsed));
  return fastest;
}

}  // namespace ecos
