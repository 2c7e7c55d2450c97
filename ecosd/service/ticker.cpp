#include "ecos/ecosd/service/ticker.hpp"

namespace ecos {

Tick next_tick(Seconds interval, WallTime wall_now, SteadyTime now, SteadyTime last) {
  const auto period = std::chrono::round<std::chrono::nanoseconds>(interval);
  const std::int64_t index = wall_now.time_since_epoch() / period + 1;
  const SteadyTime due = now + (index * period - wall_now.time_since_epoch());
  return due - last < period / 2 ? Tick{index + 1, due + period} : Tick{index, due};
}

}  // namespace ecos
