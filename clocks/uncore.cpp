#include "ecos/clocks/uncore.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

constexpr const char* uncore_root = "/sys/devices/system/cpu/intel_uncore_frequency";

std::string uncore_path(std::string_view name, std::string_view file) {
  return fmt::format("{}/{}/{}", uncore_root, name, file);
}

std::optional<Frequency> as_frequency(std::optional<std::int64_t> value) {
  return value > 0 ? std::optional(kilohertz(static_cast<double>(*value))) : std::nullopt;
}

/// Those with this number in the file of their topology.
CpuSet cpus_with(const CpuSet& cpus, std::string_view file, std::optional<std::int64_t> number) {
  CpuSet found;
  for (const Cpu cpu : cpus) {
    if (number && read_integer(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, file)) == number)
      found.add(cpu);
  }
  return found;
}

/// `name` is package_NN_die_NN. Kernels number dies within a package or across all, but as the CPUs' die_id does.
CpuSet cpus_of_die(const std::string& name, std::span<const std::string> names, const CpuSet& online) {
  const auto parts = split(name, '_');
  if (parts.size() != 4) return {};
  const CpuSet package = cpus_with(online, "physical_package_id", to_integer(parts[1]));
  const std::string prefix = fmt::format("package_{}_", parts[1]);
  const auto dies = std::ranges::count_if(names, [&](const std::string& other) { return other.starts_with(prefix); });
  return dies == 1 ? package : cpus_with(package, "die_id", to_integer(parts[3]));
}

}  // namespace

bool is_uncore_name(std::string_view name) {
  return (name.starts_with("uncore") || name.starts_with("package_")) &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

std::vector<UncoreUnit> read_uncore_units(const Topology& topology) {
  std::vector<std::string> names = list_directory(uncore_root);
  std::erase_if(names, [](const std::string& name) { return !is_uncore_name(name); });
  // Beside clusters, a package's folder overwrites all of them, and could not put unequal ones back.
  const auto is_cluster = [](const std::string& name) { return name.starts_with("uncore"); };
  const bool clustered = std::ranges::any_of(names, is_cluster);
  const CpuSet online = topology.cpus();
  std::vector<UncoreUnit> units;
  for (const std::string& name : names) {
    if (is_cluster(name) != clustered || read_attribute(uncore_path(name, "agent_types")) == "io") continue;
    const auto min = as_frequency(read_integer(uncore_path(name, "min_freq_khz")));
    const auto max = read_uncore_limit(name);
    CpuSet cpus = clustered ? cpus_with(online, "physical_package_id", read_integer(uncore_path(name, "package_id")))
                            : cpus_of_die(name, names, online);
    if (min && max && !cpus.empty()) units.push_back({name, std::move(cpus), *min, *max});
  }
  return units;
}

DomainLayout lay_out_uncore(std::span<const UncoreUnit> units, std::span<const Frequency> baselines) {
  const auto has_room = [&](std::size_t i) { return !steps_between(units[i].min, baselines[i]).empty(); };
  DomainLayout layout;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto domain = static_cast<std::size_t>(std::ranges::find(layout.domains, units[i].cpus, &ClockDomain::cpus) -
                                                 layout.domains.begin());
    if (domain == layout.domains.size()) {
      layout.domains.push_back({.cpus = units[i].cpus, .knob = Knob::uncore});
      layout.limits.emplace_back();
    }
    layout.limits[domain].push_back(i);
  }
  for (std::size_t domain = 0; domain < layout.domains.size(); ++domain) {
    std::vector<std::size_t>& members = layout.limits[domain];
    if (std::ranges::any_of(members, has_room)) std::erase_if(members, std::not_fn(has_room));
    // The kernel would take a maximum below the minimum.
    Frequency floor;
    for (const std::size_t i : members) {
      floor = std::max(floor, units[i].min);
      layout.domains[domain].baseline = std::max(layout.domains[domain].baseline, baselines[i]);
    }
    layout.domains[domain].steps = steps_between(floor, layout.domains[domain].baseline);
  }
  return layout;
}

std::optional<Frequency> read_uncore_limit(const std::string& name) {
  return as_frequency(read_integer(uncore_path(name, "max_freq_khz")));
}

Result<> write_uncore_limit(const std::string& name, Frequency limit) {
  return write_file(uncore_path(name, "max_freq_khz"), fmt::format("{}\n", in_kilohertz(limit)));
}

std::vector<FoundLimit> UncoreDriver::find(const Topology& topology) {
  loaded_ = exists(uncore_root);
  units_ = read_uncore_units(topology);
  watched_.clear();
  std::vector<FoundLimit> found;
  for (const UncoreUnit& unit : units_) {
    watched_.push_back(
        {Attribute(uncore_path(unit.name, "min_freq_khz")), Attribute(uncore_path(unit.name, "current_freq_khz"))});
    // The kernel sets no limit of its own here, so whatever is found is the site's. initial_max_freq_khz may be higher.
    found.push_back(
        {{unit.cpus, Knob::uncore, unit.name}, uncore_path(unit.name, "max_freq_khz"), unit.max, unit.max, unit.max});
  }
  return found;
}

bool UncoreDriver::outdated(const CpuSet& /*foreign*/) {
  for (std::size_t i = 0; i < units_.size(); ++i) {
    if (minimum_moved(i)) return true;
  }
  return !loaded_ && exists(uncore_root);
}

bool UncoreDriver::minimum_moved(std::size_t index) {
  return as_frequency(watched_[index].minimum.integer()) != units_[index].min;
}

Frequency UncoreDriver::measure(const ClockDomain& domain, const Sample& /*sample*/) {
  Frequency fastest;
  for (std::size_t i = 0; i < units_.size(); ++i) {
    if (units_[i].cpus == domain.cpus && !units_[i].pinned())
      fastest = std::max(fastest, as_frequency(watched_[i].clock.integer()).value_or(Frequency()));
  }
  return fastest;
}

}  // namespace ecos
