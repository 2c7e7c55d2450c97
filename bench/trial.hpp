#pragma once

#include <memory>

#include "ecos/base/topology.hpp"
#include "ecos/bench/commands.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/counters/energy/meters.hpp"
#include "ecos/files/scratch_folder.hpp"
#include "ecos/process/process.hpp"

namespace ecos::bench {

struct Measurement {
  WallTime start;
  Seconds time{};
  Energy package;
  Energy dram;
};

/// The lines of a config that holds these caps.
std::string fixed_caps(Cap core, Cap uncore);

/// Runs the subject again and again, each time under a fresh ecosd or none. Only that daemon writes caps, and the
/// kernel stops it when this process ends, so the clocks are restored even after SIGKILL.
class Rig {
 public:
  /// Fails unless this machine can cap and measure, and no other ecosd runs. Sizes a kernel's work to its length.
  static Result<std::unique_ptr<Rig>> prepare(const Subject& subject);

  Rig(DaemonConfig config, const std::vector<Meter>& meters, Fd signals, ScratchFolder scratch);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  /// `settings` are lines for the daemon's config; nothing runs no daemon.
  Result<Measurement> measure(const std::optional<std::string>& settings);

  const DaemonConfig& config() const { return config_; }
  const ClockDomain& clocks() const { return clocks_; }
  /// Nothing unless the uncore is to be measured.
  const std::optional<ClockDomain>& uncore() const { return uncore_; }
  const std::string& name() const { return name_; }
  std::string scratch_file(std::string_view name) const { return fmt::format("{}/{}", scratch_.path(), name); }

 private:
  Result<Child> start_daemon(const std::string& settings);
  Result<Measurement> run_subject(Child* daemon);
  Result<> check_signals() const;

  DaemonConfig config_;
  EnergyMeters meters_;
  Fd signals_;
  ScratchFolder scratch_;
  ClockDomain clocks_;
  std::optional<ClockDomain> uncore_;
  std::vector<std::string> command_;
  std::string name_;
};

}  // namespace ecos::bench
