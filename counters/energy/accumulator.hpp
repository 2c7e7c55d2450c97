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
  /// Ends a sample at the last reading, and gives the mean power since the end of the one before, however often the
  /// meter was read in between. Nothing if the last reading failed, or if energy went uncounted.
  std::optional<Power> end_sample();
  /// Whether the last reading succeeded.
  bool readable() const { return readable_; }
  /// Whether it reads 0 W, as firmware does that lists a meter and has none.
  bool silent() const;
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
  struct SampleEnd {
    Energy total;
    SteadyTime time;
    std::uint64_t gaps = 0;
  };

  std::optional<Energy> energy_between(Reading before, Reading after) const;

  Meter::Format format_;
  Energy range_;
  /// No meter of this kind reads more, and few read more than `usual_`.
  Power most_;
  Power usual_;
  Power peak_;
  std::optional<Reading> first_;
  std::optional<Reading> last_;
  SteadyTime moved_;
  Energy total_;
  std::optional<SampleEnd> sample_end_;
  bool readable_ = false;
  std::uint64_t gaps_ = 0;
};

}  // namespace ecos
