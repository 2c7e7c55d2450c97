#include "ecos/sim/node/topology_files.hpp"

#include <array>

#include "ecos/base/text.hpp"

namespace ecos::sim {
namespace {

struct Cache {
  int level;
  std::string_view type;
  std::string_view likwid_type;
  int kilobytes;
};

constexpr std::array<Cache, 3> caches{
    {{1, "Data", "DATACACHE", 32}, {2, "Unified", "UNIFIEDCACHE", 1024}, {3, "Unified", "UNIFIEDCACHE", 32768}}};
constexpr int cache_ways = 8;
constexpr int node_kilobytes = 32 * 1024 * 1024;

std::string mask_of(const CpuSet& cpus, std::size_t limit) {
  std::vector<std::uint32_t> bits((limit + 31) / 32);
  for (const Cpu cpu : cpus) bits[bits.size() - 1 - cpu / 32] |= 1U << (cpu % 32);
  std::vector<std::string> parts;
  parts.reserve(bits.size());
  for (const std::uint32_t word : bits) parts.push_back(fmt::format("{:08x}", word));
  return join(parts, ",");
}

CpuSet cpus_where(const Topology& topology, std::size_t Core::* field, std::size_t value) {
  CpuSet cpus;
  for (const Core& core : topology.cores) {
    if (core.*field == value) cpus.add(core.cpus);
  }
  return cpus;
}

void add_set(FileTree& tree, const NodeModel& model, const std::string& mask, const std::string& list,
             const CpuSet& cpus) {
  tree.text(mask, [&model, cpus] { return mask_of(online_among(model, cpus), model.topology().cpu_limit()); });
  tree.text(list, [&model, cpus] { return online_among(model, cpus).to_string(); });
}

void add_cpu(FileTree& tree, NodeModel& model, Cpu cpu) {
  const Core& core = model.core_of(cpu);
  const CpuSet package = cpus_where(model.topology(), &Core::socket, core.socket);
  const std::string folder = fmt::format("cpu/cpu{}/", cpu);
  tree.folder(folder + "topology").present =
      tree.folder(folder + "cache").present = [&model, cpu] { return model.online(cpu); };
  tree.constant(folder + "topology/physical_package_id", std::to_string(core.socket));
  tree.constant(folder + "topology/core_id", std::to_string(core.cpus.front() % model.machine().cores));
  for (const std::string name : {"core_cpus", "thread_siblings", "package_cpus", "core_siblings"}) {
    const std::string path = fmt::format("{}topology/{}", folder, name);
    add_set(tree, model, path, path + "_list", name == "core_cpus" || name == "thread_siblings" ? core.cpus : package);
  }
  for (const Cache& cache : caches) {
    const std::string index = fmt::format("{}cache/index{}/", folder, cache.level - 1);
    tree.constant(index + "level", std::to_string(cache.level));
    tree.constant(index + "type", std::string(cache.type));
    tree.constant(index + "size", fmt::format("{}K", cache.kilobytes));
    tree.constant(index + "coherency_line_size", "64");
    tree.constant(index + "physical_line_partition", "1");
    tree.constant(index + "ways_of_associativity", std::to_string(cache_ways));
    tree.constant(index + "number_of_sets", std::to_string(cache.kilobytes * 16 / cache_ways));
    add_set(tree, model, index + "shared_cpu_map", index + "shared_cpu_list", cache.level == 3 ? package : core.cpus);
  }
  if (cpu == 0) return;  // As on x86, where the boot CPU stays.
  TreeEntry& online = tree.text(folder + "online", [&model, cpu] { return model.online(cpu) ? "1" : "0"; });
  online.mode |= 0200U;
  online.write = [&model, cpu](TreeEntry::Handle, std::uint64_t, std::string_view text) {
    if (trim(text) != "0" && trim(text) != "1") return EINVAL;
    model.set_online(cpu, trim(text) == "1");
    return 0;
  };
}

int distance(std::size_t from, std::size_t to) { return from == to ? 10 : 21; }

void add_memory_nodes(FileTree& tree, const NodeModel& model) {
  const std::size_t nodes = model.topology().memory_domain_limit();
  for (const char* name : {"online", "possible", "has_cpu", "has_memory"}) {
    tree.constant(fmt::format("node/{}", name), CpuSet::range(0, nodes).to_string());
  }
  for (std::size_t node = 0; node < nodes; ++node) {
    const std::string folder = fmt::format("node/node{}/", node);
    add_set(tree, model, folder + "cpumap", folder + "cpulist",
            cpus_where(model.topology(), &Core::memory_domain, node));
    std::vector<std::string> distances;
    distances.reserve(nodes);
    for (std::size_t other = 0; other < nodes; ++other) distances.push_back(std::to_string(distance(node, other)));
    tree.constant(folder + "distance", join(distances, " "));
    tree.constant(folder + "meminfo", fmt::format("Node {0} MemTotal:       {1} kB\nNode {0} MemFree:        {1} kB",
                                                  node, node_kilobytes));
  }
}

std::string cpuinfo(const NodeModel& model) {
  const Machine& machine = model.machine();
  std::string text;
  for (const Cpu cpu : online_among(model, model.topology().cpus())) {
    const Core& core = model.core_of(cpu);
    if (machine.cpu.vendor == Machine::Vendor::arm) {
      text += fmt::format("{}processor\t: {}\nCPU implementer\t: {:#x}\nCPU part\t: {:#x}\n", text.empty() ? "" : "\n",
                          cpu, machine.cpu.family, machine.cpu.model);
      continue;
    }
    text += fmt::format(
        "{}processor\t: {}\nvendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nmodel name\t: {}\nstepping\t: 4\n"
        "cpu MHz\t\t: {:.3f}\nphysical id\t: {}\nsiblings\t: {}\ncore id\t\t: {}\ncpu cores\t: {}\napicid\t\t: {}\n"
        "flags\t\t: fpu tsc msr sse sse2 constant_tsc aperfmperf avx avx2\n",
        text.empty() ? "" : "\n", cpu, machine.cpu.intel() ? "GenuineIntel" : "AuthenticAMD", machine.cpu.family,
        machine.cpu.model, machine.cpu.name, model.clock(cpu).si() / 1e6, core.socket, machine.cores * machine.threads,
        core.cpus.front() % machine.cores, machine.cores, cpu);
  }
  return text;
}

/// Without this file LIKWID asks CPUID how many counters an Intel CPU has, and the host answers.
std::string likwid_topology(const NodeModel& model) {
  const Machine& machine = model.machine();
  const Topology& topology = model.topology();
  std::string text;
  const auto put = [&](std::string_view group, std::initializer_list<std::pair<std::string_view, std::size_t>> fields) {
    for (const auto& [key, value] : fields) text += fmt::format("{} {} = {}\n", group, key, value);
  };
  // LIKWID works out the enable bits from this, and from Ice Lake on there is a fourth.
  const std::size_t fixed_counters =
      machine.cpu.model >= 106 && machine.cpu.model != 142 && machine.cpu.model != 158 ? 4 : 3;
  put("cpuid_info", {{"family", machine.cpu.family},
                     {"model", machine.cpu.model},
                     {"stepping", 4},
                     {"isIntel", machine.cpu.intel()},
                     {"featureFlags", 0},
                     {"turbo", 0},
                     {"supportUncore", 0},
                     {"supportClientmem", 0},
                     {"perf_version", 3},
                     {"perf_num_ctr", machine.cpu.intel() ? 8 : 6},
                     {"perf_width_ctr", 48},
                     {"perf_num_fixed_ctr", fixed_counters}});
  text += fmt::format("cpuid_info osname = {}\ncpuid_info features = SSE AVX\n", machine.cpu.name);
  put("cpuid_topology", {{"numHWThreads", topology.cpu_limit()},
                         {"numSockets", machine.sockets},
                         {"numDies", machine.sockets},
                         {"numCoresPerSocket", machine.cores},
                         {"numThreadsPerCore", machine.threads},
                         {"numCacheLevels", caches.size()}});
  for (const Cpu cpu : topology.cpus()) {
    put(fmt::format("cpuid_topology threadPool {}", cpu), {{"threadId", cpu / topology.cores.size()},
                                                           {"coreId", cpu % topology.cores.size()},
                                                           {"packageId", model.core_of(cpu).socket},
                                                           {"dieId", 0},
                                                           {"apicId", cpu}});
  }
  for (const Cache& cache : caches) {
    const std::string group = fmt::format("cpuid_topology cacheLevels {}", cache.level);
    text += fmt::format("{} type = {}\n", group, cache.likwid_type);
    put(group, {{"associativity", cache_ways},
                {"sets", cache.kilobytes * 16 / cache_ways},
                {"lineSize", 64},
                {"size", cache.kilobytes * 1024},
                {"threads", machine.threads * (cache.level == 3 ? machine.cores : 1)},
                {"inclusive", 0}});
  }
  const std::size_t nodes = topology.memory_domain_limit();
  put("numa_info", {{"numberOfNodes", nodes}});
  for (std::size_t node = 0; node < nodes; ++node) {
    const std::string group = fmt::format("numa_info nodes {}", node + 1);
    const CpuSet cpus = cpus_where(topology, &Core::memory_domain, node);
    put(group, {{"id", node},
                {"totalMemory", node_kilobytes},
                {"freeMemory", node_kilobytes},
                {"numberOfProcessors", cpus.size()},
                {"numberOfDistances", nodes}});
    std::size_t position = 0;
    for (const Cpu cpu : cpus) text += fmt::format("{} processors {} = {}\n", group, ++position, cpu);
    for (std::size_t other = 0; other < nodes; ++other)
      text += fmt::format("{} distances {} = {}\n", group, other, distance(node, other));
  }
  text.pop_back();
  return text;
}

/// On a Xeon, LIKWID's tools give up unless each socket has the uncore PCI device that they look for.
std::string pci_devices(const Machine& machine) {
  std::vector<std::string> lines;
  for (std::size_t socket = 0; machine.cpu.intel() && socket < machine.sockets; ++socket) {
    for (const unsigned device : {0x3C44U, 0x0E36U, 0x2F30U, 0x6F30U, 0x2042U, 0x344AU}) {
      lines.push_back(fmt::format("{:02x}80\t8086{:04x}\t0", 0xF0 + socket, device));
    }
  }
  return join(lines, "\n");
}

}  // namespace

CpuSet online_among(const NodeModel& model, const CpuSet& cpus) {
  CpuSet online;
  for (const Cpu cpu : cpus) {
    if (model.online(cpu)) online.add(cpu);
  }
  return online;
}

void add_topology_files(FileTree& tree, NodeModel& model) {
  const CpuSet all = model.topology().cpus();
  tree.constant("cpu/possible", all.to_string());
  tree.constant("cpu/present", all.to_string());
  tree.constant("cpu/kernel_max", std::to_string(max_cpus - 1));
  tree.text("cpu/online", [&model, all] { return online_among(model, all).to_string(); });
  for (const Cpu cpu : all) add_cpu(tree, model, cpu);
  add_memory_nodes(tree, model);
  tree.constant("bus/pci/devices", pci_devices(model.machine()));
  // On Ice Lake they also crash unless the memory controllers' devices exist.
  for (const char* bus : {"7e", "fe"}) {
    tree.constant(fmt::format("pci/devices/0000:{}:00.1/device", bus), "0x3451");
    tree.constant(fmt::format("pci/devices/0000:{}:00.1/config", bus), std::string(255, '\1'));
  }
  tree.text("cpuinfo", [&model] { return cpuinfo(model); });
  if (model.machine().cpu.intel()) tree.constant("likwid_topo.cfg", likwid_topology(model));
}

}  // namespace ecos::sim
