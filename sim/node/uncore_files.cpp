#include "ecos/sim/node/uncore_files.hpp"

#include <algorithm>

#include "ecos/base/parse.hpp"

namespace ecos::sim {
namespace {

std::string uncore_file(std::string_view folder, std::string_view name) {
  return fmt::format("cpu/intel_uncore_frequency/{}/{}", folder, name);
}

}  // namespace

UncoreFiles::UncoreFiles(FileTree& tree, NodeModel& model) : model_(model) {
  if (!model.machine().uncore) return;
  const Machine::Uncore& uncore = *model.machine().uncore;
  for (std::size_t socket = 0; socket < model.machine().sockets; ++socket) {
    const std::string package = fmt::format("package_{:02}_die_00", socket);
    std::vector<Unit*> all;
    for (std::size_t cluster = 0; cluster <= uncore.clusters; ++cluster) {
      const std::string name = uncore.clusters == 0 ? package : fmt::format("uncore{:02}", units_.size());
      const bool io = uncore.clusters > 0 && cluster == uncore.clusters;
      all.push_back(&units_.emplace_back(Unit{name, socket, io, uncore.min, uncore.max, 0, uncore.max}));
      tree.text(uncore_file(name, "current_freq_khz"),
                [this, socket] { return std::to_string(in_kilohertz(*model_.uncore_clock(socket))); })
          .mode &= ~0077U;
      if (uncore.clusters == 0) continue;
      add_folder(tree, name, {all.back()});
      tree.constant(uncore_file(name, "package_id"), std::to_string(socket));
      tree.constant(uncore_file(name, "domain_id"), std::to_string(cluster));
      tree.constant(uncore_file(name, "fabric_cluster_id"), "0");
      tree.constant(uncore_file(name, "agent_types"), io ? "io" : "core cache memory");
    }
    add_folder(tree, package, all);
  }
}

void UncoreFiles::add_folder(FileTree& tree, const std::string& name, const std::vector<Unit*>& units) {
  for (const auto& [file, bound] : {std::pair("min_freq_khz", &Unit::min), std::pair("max_freq_khz", &Unit::max)}) {
    tree.constant(uncore_file(name, fmt::format("initial_{}", file)),
                  std::to_string(in_kilohertz(units.front()->*bound)));
    TreeEntry& entry = tree.file(uncore_file(name, file), 0644);
    entry.read = [shown = &(units.front()->*bound)](TreeEntry::Handle) {
      return Content{fmt::format("{}\n", in_kilohertz(*shown))};
    };
    entry.write = [this, units, bound = bound](TreeEntry::Handle, std::uint64_t, std::string_view text) {
      return store(units, bound, text);
    };
  }
}

int UncoreFiles::store(const std::vector<Unit*>& units, Frequency Unit::* bound, std::string_view text) {
  const auto value = to_integer(text);
  if (value < 100'000 || value > 12'700'000) return EINVAL;
  if (locked_) return EPERM;
  for (Unit* unit : units) {
    unit->*bound = kilohertz(static_cast<double>(*value - *value % 100'000));
    unit->lowest_max = std::min(unit->lowest_max, unit->max);
    ++unit->writes;
  }
  enforce(units.front()->socket);
  return 0;
}

/// The model has one uncore a socket, which is as slow as its slowest cluster.
void UncoreFiles::enforce(std::size_t socket) {
  Frequency limit = model_.machine().uncore->max;
  for (const Unit& unit : units_) {
    if (unit.socket == socket && !unit.io && !ignoring_) limit = std::min(limit, unit.max);
  }
  model_.set_uncore_limit(socket, limit);
}

void UncoreFiles::ignore_limits(bool ignore) {
  ignoring_ = ignore;
  for (const Unit& unit : units_) enforce(unit.socket);
}

}  // namespace ecos::sim
