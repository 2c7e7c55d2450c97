#pragma once

#include <span>
#include <string>
#include <vector>

#include "ecos/clocks/journal.hpp"

namespace ecos {

/// By the CPUs that the limits bear on.
struct RestoreReport {
  CpuSet restored;
  /// Another writer's limit or the kernel's is in force, and stays.
  CpuSet left_alone;
  /// These keep their cap until they return and are restored.
  CpuSet offline;
  CpuSet failed;
  std::vector<std::string> errors;
  /// The entries that the journal must keep.
  std::vector<JournalEntry> left;
};

/// Undoes the entries, and waits for that to take effect. One failure does not stop the rest.
RestoreReport restore(std::span<const JournalEntry> entries);

}  // namespace ecos
