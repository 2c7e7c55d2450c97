#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ecos/base/fault.hpp"
#include "ecos/base/units.hpp"
#include "ecos/counters/cpu_identity.hpp"

namespace ecos {

/// What a meter covers. The names are those of the metrics and the job records.
enum class EnergyDomain : std::uint8_t { package, dram, psys, node, gpu };
inline constexpr Names<EnergyDomain, 5> energy_domain_names{{"package", "dram", "psys", "node", "gpu"}};
/// Such a domain contains all the others, which add up.
constexpr bool covers_node(EnergyDomain domain) { return domain == EnergyDomain::psys || domain == EnergyDomain::node; }

/// One file, or one call, that tells energy or power.
struct Meter {
  enum class Format : std::uint8_t { microjoules, joules, microwatts };

  /// "rapl", "hwmon", "cray" or "nvml".
  std::string source;
  EnergyDomain domain = EnergyDomain::package;
  /// Nothing for a meter that covers all sockets.
  std::optional<std::size_t> socket;
  std::string path;
  Format format = Format::microjoules;
  /// Where the counter wraps; zero if it does not.
  Energy range;
  /// A GPU's address.
  std::string card;
  /// Where it is no file. `path` is then only its name.
  std::function<std::optional<std::string>()> read;
};

Fault no_energy_meter(const CpuIdentity& cpu);

/// The meters under `sys`, without any that repeats another. `mirrored_dies`: the RAPL zones of a package's dies all
/// show the package's one counter, as on AMD.
std::vector<Meter> discover_meters(const std::string& sys, bool mirrored_dies);

}  // namespace ecos
