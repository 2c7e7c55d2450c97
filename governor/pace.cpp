#include "ecos/governor/pace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ecos/governor/tuning.hpp"

namespace ecos {

int Pace::rest(const Sample& sample, std::span<const ThreadProgress> progress, std::span<const CapInForce> in_force,
               std::span<const Cap> next_caps) {
  Load now;
  ThreadSample total;
  for (Cpu cpu = 0; cpu < progress.size(); ++cpu) {
    now.counted += sample.threads[cpu].valid ? 1 : 0;
    if (progress[cpu].measure == Measure::none) continue;
    ++now.running;
    total += sample.threads[cpu];
  }
  if (now.running > 0) now.busy_share = total.busy / sample.elapsed / static_cast<double>(now.running);
  now.stall_ratio = total.stall_ratio();
  for (const CapInForce& domain : in_force) now.cap_sum += domain.cap.value_or(Frequency()).si();

  const Load before = std::exchange(last_, now);
  // A cap changes the stall ratio by itself.
  const bool stalls_alike =
      now.cap_sum != before.cap_sum || std::abs(now.stall_ratio - before.stall_ratio) < tuning::calm_change;
  const bool alike = now.counted > 0 && now.counted == before.counted && now.running == before.running && stalls_alike;
  calm_ = alike ? calm_ + 1 : 0;
  if (calm_ < (now.running == 0 ? tuning::idle_calm : tuning::steady_calm)) return 0;
  // The counters may have stopped within this sample. More often it was read late, so the calm goes on.
  if (std::abs(now.busy_share - before.busy_share) >= tuning::calm_change) return 0;
  if (!std::ranges::equal(in_force, next_caps, {}, &CapInForce::cap)) return 0;

  int stride = now.running == 0 ? tuning::idle_stride : tuning::uncapped_stride;
  if (now.cap_sum > 0) stride = tuning::capped_stride;
  // The nodes of a parallel job are still interrupted together.
  return stride - 1 - static_cast<int>(sample.index % stride);
}

}  // namespace ecos
