#include <algorithm>
#include <map>

#include "ecos/counters/energy/meter.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

using Meters = std::vector<Meter>;

bool has(const Meters& meters, EnergyDomain domain, std::optional<std::size_t> socket) {
  return std::ranges::any_of(meters,
                             [&](const Meter& meter) { return meter.domain == domain && meter.socket == socket; });
}

/// The number that follows `prefix` in "package-1-die-0" or "Esocket1".
std::optional<std::size_t> number_after(std::string_view text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());
  const auto number = to_integer(text.substr(0, text.find('-')));
  if (!number || *number < 0 || *number > 255) return std::nullopt;
  return static_cast<std::size_t>(*number);
}

/// Zone folders by their names. The class lists all of them, and each parent holds its children again.
std::map<std::string, std::string> rapl_zones(const std::string& folder, std::string_view prefix, int depth = 0) {
  std::map<std::string, std::string> zones;
  for (const std::string& entry : list_directory(folder)) {
    const std::string path = fmt::format("{}/{}", folder, entry);
    if (entry.starts_with(prefix) && entry.size() > prefix.size() && entry[prefix.size()] == ':')
      zones.emplace(entry, path);
    if (entry.starts_with(prefix) && depth < 2) zones.merge(rapl_zones(path, prefix, depth + 1));
  }
  return zones;
}

/// Zones are known by their `name`; a folder's index is not a socket. `core` and `uncore` lie inside the package.
void add_rapl(Meters& meters, const std::string& sys, std::string_view prefix, bool mirrored_dies) {
  const Meters earlier = meters;
  const auto zones = rapl_zones(sys + "/class/powercap", prefix);
  for (const auto& [zone, path] : zones) {
    const std::string name = read_attribute(path + "/name").value_or("");
    const auto parent = zones.find(zone.substr(0, zone.rfind(':')));
    const std::string package = parent == zones.end() ? name : read_attribute(parent->second + "/name").value_or("");

    Meter meter{.source = "rapl", .socket = number_after(package, "package-"), .path = path + "/energy_uj"};
    meter.range = joules(static_cast<double>(read_integer(path + "/max_energy_range_uj").value_or(0)) / 1e6);
    if (name == "psys") {
      meter.domain = EnergyDomain::psys;
    } else if (name == "dram" && meter.socket) {
      meter.domain = EnergyDomain::dram;
    } else if (name != package || !meter.socket) {
      continue;
    }
    const bool dies_add_up = !mirrored_dies && package.find("-die-") != std::string::npos;
    if (!has(dies_add_up ? earlier : meters, meter.domain, meter.socket)) meters.push_back(std::move(meter));
  }
}

void add_cray(Meters& meters, const std::string& sys) {
  const std::string path = sys + "/cray/pm_counters/energy";
  if (exists(path)) meters.push_back({"cray", EnergyDomain::node, std::nullopt, path, Meter::Format::joules});
}

/// ACPI's meter covers the node, except on Grace, which has several for each socket and names them.
void add_power_meter(Meters& meters, const std::string& folder) {
  const std::string about = read_attribute(folder + "/power1_oem_info").value_or("");
  Meter meter{"hwmon", EnergyDomain::node, number_after(about, "Grace Power Socket "), folder + "/power1_average",
              Meter::Format::microwatts};
  if (meter.socket) meter.domain = EnergyDomain::package;
  if (!meter.socket && about.find("Power Socket") != std::string::npos) return;
  if (exists(meter.path) && !has(meters, meter.domain, meter.socket)) meters.push_back(std::move(meter));
}

void add_amd_energy(Meters& meters, const std::string& folder) {
  for (const std::string& entry : list_directory(folder)) {
    if (!entry.starts_with("energy") || !entry.ends_with("_label")) continue;
    const std::string stem = fmt::format("{}/{}", folder, entry.substr(0, entry.find('_')));
    const auto socket = number_after(read_attribute(stem + "_label").value_or(""), "Esocket");
    if (socket && !has(meters, EnergyDomain::package, socket)) {
      meters.push_back({"hwmon", EnergyDomain::package, socket, stem + "_input"});
    }
  }
}

void add_hwmon(Meters& meters, const std::string& sys) {
  for (const std::string& entry : list_directory(sys + "/class/hwmon")) {
    const std::string chip = fmt::format("{}/class/hwmon/{}", sys, entry);
    const std::string name =
        read_attribute(chip + "/name").value_or(read_attribute(chip + "/device/name").value_or(""));
    if (name == "power_meter") add_power_meter(meters, exists(chip + "/power1_average") ? chip : chip + "/device");
    if (name == "amd_energy") add_amd_energy(meters, chip);
  }
}

std::string_view way_to_a_meter(const CpuIdentity& cpu) {
  // Granite Rapids, Sierra Forest and Clearwater Forest have no RAPL registers.
  constexpr std::array tpmi_models{173, 174, 175, 221};
  if (cpu.vendor == Vendor::intel) {
    const bool tpmi = cpu.family > 15 || (cpu.family == 6 && std::ranges::count(tpmi_models, cpu.model) > 0);
    return tpmi ? "run: modprobe intel_rapl_tpmi, which needs Linux 6.5" : "run: modprobe intel_rapl_msr";
  }
  if (cpu.vendor != Vendor::amd) return "this CPU has no RAPL; run: modprobe acpi_power_meter";
  return cpu.family >= 26 ? "run: modprobe intel_rapl_msr, which serves this AMD CPU from Linux 6.12"
                          : "run: modprobe intel_rapl_msr, which serves AMD too from Linux 5.11";
}

}  // namespace

Fault no_energy_meter(const CpuIdentity& cpu) {
  return {"no_energy", Severity::warning, "no energy meter: no RAPL zone, hwmon power meter or Cray counter",
          fmt::format("{}; ecosd picks the meter up by itself", way_to_a_meter(cpu))};
}

std::vector<Meter> discover_meters(const std::string& sys, bool mirrored_dies) {
  Meters meters;
  add_rapl(meters, sys, "intel-rapl", mirrored_dies);
  add_rapl(meters, sys, "intel-rapl-mmio", mirrored_dies);
  add_cray(meters, sys);
  add_hwmon(meters, sys);
  return meters;
}

}  // namespace ecos
