#include "ecos/sim/node/energy_files.hpp"

namespace ecos::sim {

EnergyFiles::EnergyFiles(FileTree& tree, const NodeModel& model, const GpuFiles& gpus)
    : model_(model), origins_(model.machine().sockets) {
  const Machine::Meters& meters = model.machine().meters;
  tree.folder("class/powercap");
  tree.folder("class/hwmon");
  for (std::size_t socket = 0; meters.rapl && socket < origins_.size(); ++socket) {
    // Real counters have run since boot, so a wrap is never far off.
    origins_[socket].package = meters.range * -0.99;
    const std::string zone = fmt::format("class/powercap/intel-rapl:{}", socket);
    add_zone(tree, zone, fmt::format("package-{}", socket), socket, &SocketEnergy::package);
    if (meters.dram) add_zone(tree, zone + ":0", "dram", socket, &SocketEnergy::dram);
  }
  if (!meters.platform) return;
  tree.constant("class/hwmon/hwmon0/name", "power_meter");
  tree.file("class/hwmon/hwmon0/device/power1_average", 0444).read = [this, &gpus,
                                                                      platform = *meters.platform](TreeEntry::Handle) {
    return Content{fmt::format("{:.0f}\n", (model_.total_power() + gpus.total_power() + platform).si() * 1e6), 0,
                   delay_};
  };
}

void EnergyFiles::add_zone(FileTree& tree, const std::string& path, const std::string& name, std::size_t socket,
                           Energy SocketEnergy::* part) {
  const Energy range = model_.machine().meters.range;
  tree.folder(path).present = [this] { return health_ != Health::gone; };
  tree.constant(path + "/name", name);
  tree.constant(path + "/enabled", "1");
  tree.constant(path + "/max_energy_range_uj", fmt::format("{:.0f}", range.si() * 1e6));
  tree.file(path + "/energy_uj", 0400).read = [this, socket, part, range](TreeEntry::Handle) {
    if (health_ != Health::working) return Content{"", health_ == Health::gone ? ENODEV : EIO};
    const Energy counted = model_.energy(socket).*part - origins_[socket].*part;
    return Content{fmt::format("{:.0f}\n", std::fmod(counted.si(), range.si()) * 1e6), 0, delay_};
  };
}

void EnergyFiles::reset() {
  for (std::size_t socket = 0; socket < origins_.size(); ++socket) origins_[socket] = model_.energy(socket);
}

}  // namespace ecos::sim
