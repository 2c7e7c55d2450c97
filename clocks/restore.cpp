#include "ecos/clocks/restore.hpp"

#include <algorithm>
#include <thread>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/clocks/limit.hpp"

namespace ecos {
namespace {

using Kind = JournalEntry::Kind;

struct Undone {
  const JournalEntry* entry;
  Frequency before;
};

bool is_ours(const JournalEntry& entry, Frequency limit) {
  if (entry.kind == Kind::probe) return limit > entry.undo;
  if (entry.kind == Kind::baseline) return limit < entry.undo;
  // The baseline counts too, because a cap that was just written may not show yet.
  return limit == entry.undo || std::ranges::any_of(entry.caps, [&](Frequency cap) { return rounds_to(cap, limit); });
}

/// Under a lower limit, ECOS's request may still be there, to show again when that limit goes.
bool may_be_hidden(const JournalEntry& entry, Frequency limit) {
  return can_hide_request(entry.id.knob) && std::ranges::any_of(entry.caps, [&](Frequency cap) { return limit < cap; });
}

void undo(const JournalEntry& entry, RestoreReport& report, std::vector<Undone>& undone) {
  const CpuSet& cpus = entry.id.cpus;
  const auto limit = read_limit(entry.id);
  if (!limit) {
    report.offline.add(cpus);
    report.left.push_back(entry);
  } else if (!is_ours(entry, *limit)) {
    if (entry.kind == Kind::cap && *limit < entry.undo) report.left_alone.add(cpus);
    if (may_be_hidden(entry, *limit)) report.left.push_back(entry);
  } else if (*limit == entry.undo && !can_hide_request(entry.id.knob)) {
    // The cap never came, perhaps because the firmware refuses every write.
    report.restored.add(cpus);
  } else if (const Result<> written = write_limit(entry.id, entry.undo); written) {
    undone.push_back({&entry, *limit});
  } else {
    report.failed.add(cpus);
    report.errors.push_back(written.error().message);
    report.left.push_back(entry);
  }
}

}  // namespace

RestoreReport restore(std::span<const JournalEntry> entries) {
  RestoreReport report;
  std::vector<Undone> undone;
  for (const JournalEntry& entry : entries) undo(entry, report, undone);

  // Whoever reads the limits next must not see a cap that is on its way out, and take it for the site's.
  const SteadyTime deadline = after(steady_now(), readback_grace);
  for (const auto& [entry, before] : undone) {
    const auto pending = [entry = entry, before = before] {
      const auto limit = read_limit(entry->id);
      return limit && *limit != entry->undo && (entry->kind == Kind::cap ? is_ours(*entry, *limit) : *limit == before);
    };
    while (pending() && steady_now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (entry->kind == Kind::cap && pending()) {
      report.failed.add(entry->id.cpus);
      report.errors.push_back(
          fmt::format("the limit of {} still shows ECOS's cap", name_clock(entry->id.knob, entry->id.cpus)));
      report.left.push_back(*entry);
    } else {
      report.restored.add(entry->id.cpus);
    }
  }
  return report;
}

}  // namespace ecos
