#pragma once

#include "ecos/base/result.hpp"

namespace ecos::sim {

/// On an emulated node that has perf, sends all perf_event_open calls of this process and its descendants there. A
/// seccomp filter hands each call to a helper process, which ends with the last of them.
Result<> divert_perf_calls();

}  // namespace ecos::sim
