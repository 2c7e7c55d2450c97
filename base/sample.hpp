#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "ecos/base/units.hpp"

namespace ecos {

/// What one hardware thread did during one interval, in user and kernel mode.
struct ThreadSample {
  /// False where nothing trustworthy was read; the counts then mean nothing.
  bool valid = false;
  double cycles = 0;
  double stall_cycles = 0;
  double instructions = 0;
  /// Last-level cache misses; zero on a CPU that cannot count them.
  double misses = 0;
  /// Time not halted, from reference cycles.
  Seconds busy{};
  /// Floating-point work, in whatever unit the CPU's event has; zero on a CPU that cannot count it.
  double flops = 0;

  /// Whether the thread ran enough during `elapsed` for its ratios to mean something.
  bool active(Seconds elapsed) const {
    return valid && busy > elapsed * 0.1 && cycles > elapsed.count() * 5e7 && instructions > 0;
  }
  double stall_ratio() const { return cycles > 0 ? std::clamp(stall_cycles / cycles, 0.0, 1.0) : 0; }
  /// The mean clock while running.
  Frequency clock() const { return hertz(busy.count() > 0 ? cycles / busy.count() : 0); }
  /// Cycles per second of the interval, halted time included. A thread that is read late has counted for longer than
  /// `elapsed`, which must not make it look faster than its clock.
  Frequency cycle_rate(Seconds elapsed) const { return hertz(cycles / std::max(busy, elapsed).count()); }

  ThreadSample& operator+=(const ThreadSample& other) {
    valid = valid || other.valid;
    cycles += other.cycles;
    stall_cycles += other.stall_cycles;
    instructions += other.instructions;
    misses += other.misses;
    busy += other.busy;
    flops += other.flops;
    return *this;
  }
  ThreadSample operator*(double weight) const {
    return {valid,           cycles * weight, stall_cycles * weight, instructions * weight,
            misses * weight, busy * weight,   flops * weight};
  }
  bool operator==(const ThreadSample&) const = default;
};

/// Whether a meter's reading can be true.
inline bool believable(std::optional<Power> power) { return power > watts(0) && power < watts(1e6); }

/// One interval on one node.
struct Sample {
  /// Intervals since the Unix epoch, so the same on every node of a job.
  std::int64_t index = 0;
  Seconds elapsed{};
  /// `elapsed` in intervals: about one, unless ticks were missed.
  double weight = 1;
  /// By CPU number.
  std::vector<ThreadSample> threads;
  /// Package plus DRAM, by socket; nothing where no meter answered in time.
  std::vector<std::optional<Power>> socket_power;
  /// The whole node, where it has such a meter.
  std::optional<Power> node_power;
  /// The time that taking this sample cost each thread.
  Seconds overhead{};
  /// The last that is known of the GPUs, which `node_power` contains.
  Power gpu_power;

  bool operator==(const Sample&) const = default;
};

}  // namespace ecos
