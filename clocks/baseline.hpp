#pragma once

#include <span>
#include <vector>

#include "ecos/clocks/journal.hpp"

namespace ecos {

/// What a limit is without ECOS.
struct Baseline {
  /// The site's cap, or the hardware's top.
  Frequency limit;
  /// The request that gives it.
  Frequency undo;
  /// What the limit reads as for now: less than `limit` under a thermal or firmware limit.
  Frequency ceiling;
};

/// Takes whatever limit is in effect for the site's. It writes nothing.
Baseline assume_baseline(const FoundLimit& found);

/// Tells a site's cap from a passing kernel limit, which read alike. Each lowered limit is raised for a moment: a
/// site's gives way and is put back at once, the kernel's does not move. `left` are journal entries that still stand;
/// those that the probe settles are removed.
std::vector<Baseline> probe_baselines(std::span<const FoundLimit> limits, const Journal& journal,
                                      std::vector<JournalEntry>& left);

}  // namespace ecos
