#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ecos/base/fault.hpp"
#include "ecos/base/units.hpp"
#include "ecos/counters/cpu_identity.hpp"

namespace ecos {

/// What a meter covers. `package` and `dram` add up; `psys` and `node` each contain both.
enum class EnergyDomain : std::uint8_t { package, dram, psys, node };
inline constexpr Names<EnergyDomain, 4> energy_domain_names{{"package", "dram", "psys", "node"}};

/// One file that tells energy or power.
struct Meter {
  enum class Format : std::uint8_t { microjoules, joules, microwatts };

  /// "rapl", "hwmon" or "cray".
  std::string source;
  EnergyDomain domain = EnergyDomain::package;
  /// Nothing for a meter that covers all sockets.
  std::optional<std::size_t> socket;
  std::string path;
  Format format = Format::microjoules;
  /// Where the counter wraps; zero if it does not.
  Energy range;
};

Fault no_energy_meter(const CpuIdentity& cpu);

/// The meters under `sys`, without any that repeats another. `mirrored_dies`: the RAPL zones of a package's dies all
/// show the package's one counter, as on AMD.
std::vector<Meter> discover_meters(const std::string& sys, bool mirrored_dies);

}  // namespace ecos
