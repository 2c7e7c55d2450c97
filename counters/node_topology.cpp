#include "ecos/counters/node_topology.hpp"

#include <hwloc.h>

#include <map>
#include <memory>

#include "ecos/files/files.hpp"

namespace ecos {
namespace {

std::size_t number_of(const hwloc_obj* object) {
  if (!object) return 0;
  // Arm firmware numbers packages by their place in an ACPI table, or not at all.
  return object->os_index < 256 ? object->os_index : object->logical_index;
}

}  // namespace

Result<Topology> read_topology() {
  // hwloc's plugins load GPU and XML libraries, several times the size of the daemon.
  ::setenv("HWLOC_PLUGINS_PATH", "", 0);
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return fail("hwloc cannot start: {}", errno_text());
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> machine(raw, hwloc_topology_destroy);
  // The kernel's view is the one that CPUFreq shares, and CPUID would need a visit to every CPU.
  hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (hwloc_topology_load(raw) != 0) return fail("hwloc cannot read the topology: {}; is /sys mounted?", errno_text());

  Topology topology;
  std::map<const hwloc_obj*, std::size_t> core_index;
  std::map<std::pair<std::size_t, int>, std::size_t> memory_domains;
  for (hwloc_obj_t thread = hwloc_get_obj_by_type(raw, HWLOC_OBJ_PU, 0); thread; thread = thread->next_cousin) {
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(raw, HWLOC_OBJ_CORE, thread);
    const auto [place, fresh] = core_index.emplace(core ? core : thread, topology.cores.size());
    if (fresh) {
      const std::size_t socket = number_of(hwloc_get_ancestor_obj_by_type(raw, HWLOC_OBJ_PACKAGE, thread));
      const auto domain =
          memory_domains.emplace(std::pair(socket, hwloc_bitmap_first(thread->nodeset)), memory_domains.size());
      topology.cores.push_back({.socket = socket, .memory_domain = domain.first->second});
    }
    topology.cores[place->second].cpus.add(thread->os_index);
  }
  if (topology.cores.empty()) return fail("hwloc finds no CPU; is /sys mounted?");
  return topology;
}

}  // namespace ecos
