#include "ecos/clocks/baseline.hpp"

#include <algorithm>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/clocks/limit.hpp"

namespace ecos {
namespace {

struct Probe {
  std::size_t index;
  /// The request that would stand if the limit is the kernel's.
  Frequency request;
};

}  // namespace

Baseline assume_baseline(const FoundLimit& found) {
  return {found.limit, found.limit < found.top ? found.limit : found.unlimited, found.limit};
}

std::vector<Baseline> probe_baselines(std::span<const FoundLimit> limits, const Journal& journal,
                                      std::vector<JournalEntry>& left) {
  std::vector<Baseline> baselines;
  std::vector<Probe> probes;
  std::vector<JournalEntry> entries = left;
  for (std::size_t i = 0; i < limits.size(); ++i) {
    const FoundLimit& found = limits[i];
    baselines.push_back(assume_baseline(found));
    if (found.limit >= found.top) continue;
    const auto known = std::ranges::find(left, found.id, &JournalEntry::id);
    const bool stuck = known != left.end() &&
                       std::ranges::any_of(known->caps, [&](Frequency cap) { return rounds_to(cap, found.limit); });
    if (stuck) continue;
    probes.push_back({i, known == left.end() ? found.unlimited : known->undo});
    entries.push_back({JournalEntry::Kind::probe, found.id, found.limit, {}});
  }
  if (probes.empty() || !journal.write(entries)) return baselines;

  std::vector<Probe> raised;
  std::vector<Probe> put_back;
  const auto put_back_if_it_moved = [&](const Probe& probe) {
    const FoundLimit& found = limits[probe.index];
    if (read_limit(found.id) <= found.limit || !write_limit(found.id, found.limit)) return false;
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
    if (!write_limit(limits[probe.index].id, probe.request)) continue;
    std::erase_if(left, [&](const JournalEntry& entry) { return entry.id == limits[probe.index].id; });
    raised.push_back(probe);
    std::erase_if(raised, put_back_if_it_moved);
  }
  poll_until_none(raised, put_back_if_it_moved);
  poll_until_none(put_back,
                  [&](const Probe& probe) { return read_limit(limits[probe.index].id) == limits[probe.index].limit; });

  for (const Probe& probe : raised) {
    const FoundLimit& found = limits[probe.index];
    if (read_limit(found.id) > found.limit) {
      left.push_back({JournalEntry::Kind::probe, found.id, found.limit, {}});
    } else {
      baselines[probe.index] = {std::min(probe.request, found.top), probe.request, found.limit};
    }
  }
  return baselines;
}

}  // namespace ecos
