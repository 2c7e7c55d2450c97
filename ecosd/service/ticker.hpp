#pragma once

#include <cstdint>

#include "ecos/base/units.hpp"

namespace ecos {

struct Tick {
  /// Intervals since the Unix epoch.
  std::int64_t index = 0;
  SteadyTime due;
};

/// The next multiple of `interval` on the wall clock, so that the nodes of a parallel job are interrupted together.
/// The wait itself runs on the steady clock, so a step of the wall clock delays no tick. A tick that would follow
/// `last` by less than half an interval is skipped: so short a sample says little.
Tick next_tick(Seconds interval, WallTime wall_now, SteadyTime now, SteadyTime last);

}  // namespace ecos
