#pragma once

#include <cstdint>

#include "ecos/base/sample.hpp"

namespace ecos::bench {

/// A memory-bound floating-point thread with 2% of noise, at a clock of at most 2.8 GHz. Threads of different `kind`
/// are in different phases.
inline ThreadSample synthetic_thread(Frequency clock, Seconds elapsed, std::uint64_t seed, std::size_t kind) {
  const double noise = 0.99 + 0.02 * static_cast<double>((seed * 0x9E3779B97F4A7C15U) >> 40U) * 0x1p-24;
  const double core_share = 0.1 * (megahertz(2800) / clock);
  const double instructions = 1e9 * static_cast<double>(1 + kind) * noise / (0.9 + core_share) * elapsed.count();
  const double cycles = clock.si() * elapsed.count();
  return {true, cycles, cycles * 0.9 / (0.9 + core_share), instructions, instructions / 20, elapsed, instructions / 2};
}

}  // namespace ecos::bench
