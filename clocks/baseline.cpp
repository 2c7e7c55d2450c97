#include "ecos/clocks/baseline.hpp"

#include <algorithm>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/clocks/limit.hpp"

namespace ecos {
namespace {

struct Probe {
  std::size_t policy;
  /// The request that would stand if the limit is the kernel's.
  Frequency request;
};

}  // namespace

Baseline assume_baseline(const CpufreqPolicy& policy) {
  return {policy.limit, policy.limit < policy.top ? policy.limit : policy.unlimited, policy.limit};
}

std::vector<Baseline> probe_baselines(std::span<const CpufreqPolicy> policies, const Journal& journal,
                                      std::vector<JournalEntry>& left) {
  std::vector<Baseline> baselines;
  std::vector<Probe> probes;
  std::vector<JournalEntry> entries = left;
  for (std::size_t i = 0; i < policies.size(); ++i) {
    const CpufreqPolicy& policy = policies[i];
    baselines.push_back(assume_baseline(policy));
    if (policy.limit >= policy.top) continue;
    const auto known = std::ranges::find(left, policy.cpus, &JournalEntry::cpus);
    const bool stuck = known != left.end() &&
                       std::ranges::any_of(known->caps, [&](Frequency cap) { return rounds_to(cap, policy.limit); });
    if (stuck) continue;
    probes.push_back({i, known == left.end() ? policy.unlimited : known->undo});
    entries.push_back({JournalEntry::Kind::probe, policy.cpus, policy.limit, {}});
  }
  if (probes.empty() || !journal.write(entries)) return baselines;

  std::vector<Probe> raised;
  std::vector<Probe> put_back;
  const auto put_back_if_it_moved = [&](const Probe& probe) {
    const CpufreqPolicy& policy = policies[probe.policy];
    if (read_limit(policy.handle) <= policy.limit || !write_limit(policy.handle, policy.limit)) return false;
    put_back.push_back(probe);
    return true;
  };
  const auto poll_until_none = [](std::vector<Probe>& waiting, const auto& done) {
    const SteadyTime deadline = after(steady_now(), readback_grace);
    while (std::erase_if(waiting, done), !waiting.empty() && steady_now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  };
  for (const Probe& probe : probes) {
    if (!write_limit(policies[probe.policy].handle, probe.request)) continue;
    std::erase_if(left, [&](const JournalEntry& entry) { return entry.cpus == policies[probe.policy].cpus; });
    raised.push_back(probe);
    std::erase_if(raised, put_back_if_it_moved);
  }
  poll_until_none(raised, put_back_if_it_moved);
  poll_until_none(put_back, [&](const Probe& probe) {
    return read_limit(policies[probe.policy].handle) == policies[probe.policy].limit;
  });

  for (const Probe& probe : raised) {
    const CpufreqPolicy& policy = policies[probe.policy];
    if (read_limit(policy.handle) > policy.limit) {
      left.push_back({JournalEntry::Kind::probe, policy.cpus, policy.limit, {}});
    } else {
      baselines[probe.policy] = {std::min(probe.request, policy.top), probe.request, policy.limit};
    }
  }
  return baselines;
}

}  // namespace ecos
