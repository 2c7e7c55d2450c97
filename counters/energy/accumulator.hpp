#pragma once

#include <cstdint>
#include <optional>

#include "ecos/counters/energy/meter.hpp"

namespace ecos {

/// Turns one meter's readings into a total that never falls or spikes, whatever the meter does.
class EnergyAccumulator {
 public:
  explicit EnergyAccumulator(const Meter& meter);

  /// `text` is the file's content, or nothing if it could not be read.
  void update(const std::optional<std::string>& text, SteadyTime time);

  Energy total() const { return total_; }
  /// Between the last two readings; nothing if the last one failed or was not believed.
  std::optional<Power> power() const { return power_; }
  /// Whether the last reading succeeded.
  bool readable() const { return readable_; }
  /// How often energy went uncounted.
  std::uint64_t gaps() const { return gaps_; }

  struct Reading {
    double value = 0;
    SteadyTime time;
  };
  /// The reading that the total stands at.
  std::optional<Reading> last() const { return last_; }
  /// What went by between another process's reading and the first one of this.
  std::optional<Energy> missed_since(Reading earlier) const;

 private:
  std::optional<Energy> energy_between(Reading before, Reading after) const;

  Meter::Format format_;
  Energy range_;
  /// No meter of this kind reads more, and few read more than `usual_`.
  Power most_;
  Power usual_;
  Power peak_;
  std::optional<Reading> first_;
  std::optional<Reading> last_;
  Energy total_;
  std::optional<Power> power_;
  bool readable_ = false;
  std::uint64_t gaps_ = 0;
};

}  // namespace ecos
