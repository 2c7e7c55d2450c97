#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ecos/base/fault.hpp"
#include "ecos/counters/energy/meter.hpp"

namespace ecos {

/// One domain of one socket or GPU, or of the node.
struct EnergyReading {
  std::string source;
  EnergyDomain domain = EnergyDomain::package;
  std::optional<std::size_t> socket;
  std::string card;
  /// Since the daemon started.
  Energy total;
  /// When the meter showed that.
  SteadyTime read_at;
  /// What the last `collect` added to the total.
  Energy added;
  /// The mean between the last two requests; nothing unless the meter answered during the last interval. A GPU is
  /// asked less often, and its last mean stands.
  std::optional<Power> power;
  /// False while the meter cannot be read, has not answered for long, or is silent.
  bool up = false;
  /// It reads 0 W.
  bool silent = false;
  /// Its total is seconds old.
  bool stale = false;
  std::uint64_t gaps = 0;

  bool is_of(const Meter& meter) const {
    return meter.domain == domain && meter.socket == socket && meter.card == card;
  }
  /// "package 0", "gpu 0000:3b:00.0" or "node".
  std::string name() const;
};

/// What a meter's file showed when, so that a later process in the same boot can count on from there.
struct MeterMark {
  std::string path;
  double value = 0;
  Seconds uptime{};
};

struct MeterSnapshot {
  std::vector<EnergyReading> readings;
  /// What the totals stand at.
  std::vector<MeterMark> marks;
};

/// Reads the meters in a thread for each source and each GPU, so that a slow one delays neither the loop nor the
/// others.
class EnergyMeters {
 public:
  explicit EnergyMeters(const std::vector<Meter>& meters);
  EnergyMeters(const EnergyMeters&) = delete;
  EnergyMeters& operator=(const EnergyMeters&) = delete;
  ~EnergyMeters();

  /// Takes on those that are new. Readings keep their places and totals, also where a meter's file has moved.
  void adopt(const std::vector<Meter>& meters);
  /// Ends a sample: asks every source that is not still busy for a new reading.
  void request();
  /// Takes in what has come. Waits until the deadline only for sources that were quick last time.
  void collect(SteadyTime deadline);

  /// When the totals began.
  SteadyTime started() const { return started_; }
  std::span<const EnergyReading> readings() const { return readings_; }
  /// The totals between two samples, as fresh as they get by the deadline. `readings` stays as it is, and
  /// the sample goes on.
  MeterSnapshot snapshot(SteadyTime deadline);
  /// Parallel to `readings`: the energy between the marks and the start of the totals, where that can be told.
  std::vector<std::optional<Energy>> missed_since(std::span<const MeterMark> marks) const;
  void add_faults(Faults& faults) const;

 private:
  class Reader;

  void start_readers(const std::vector<Meter>& meters, bool late);
  void gather(std::vector<EnergyReading>& readings, SteadyTime deadline, std::vector<MeterMark>* marks);

  SteadyTime started_;
  std::vector<std::shared_ptr<Reader>> readers_;
  std::vector<EnergyReading> readings_;
  /// Those that are read.
  std::vector<Meter> meters_;
};

Fault silent_meters(const std::vector<std::string>& names);

}  // namespace ecos
