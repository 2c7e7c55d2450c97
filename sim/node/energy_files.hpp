#pragma once

#include <cstdint>
#include <vector>

#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/node/gpu_files.hpp"

namespace ecos::sim {

/// The RAPL zones in powercap, which wrap, and an ACPI power meter in hwmon.
class EnergyFiles {
 public:
  enum class Health : std::uint8_t { working, failing, gone };

  EnergyFiles(FileTree& tree, const NodeModel& model, const GpuFiles& gpus);

  void set_health(Health health) { health_ = health; }
  /// How long a read of any meter takes.
  void set_delay(Seconds delay) { delay_ = delay; }
  /// The RAPL counters start again from zero.
  void reset();

 private:
  void add_zone(FileTree& tree, const std::string& path, const std::string& name, std::size_t socket,
                Energy SocketEnergy::* part);

  const NodeModel& model_;
  std::vector<SocketEnergy> origins_;
  Health health_ = Health::working;
  Seconds delay_{};
};

}  // namespace ecos::sim
