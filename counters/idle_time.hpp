#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ecos/base/sample.hpp"

namespace ecos {

/// Takes idling out of the counts where the counters cannot show it: without reference cycles, as on Arm, and with
/// idle=poll, under which an idle CPU runs. The kernel tells it in steps of 10 ms.
class IdleTime {
 public:
  /// `stat` is the text of /proc/stat. With `polls`, the idle loop's cycles are among the counts.
  void correct(std::string_view stat, bool polls, Seconds elapsed, std::span<ThreadSample> threads);

 private:
  /// By CPU: the total at the last call.
  std::vector<std::optional<Seconds>> idle_;
};

bool idle_cpus_poll();

}  // namespace ecos
