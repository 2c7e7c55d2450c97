#include "ecos/base/topology.hpp"

#include <algorithm>

namespace ecos {
namespace {

template <class Number>
std::size_t limit_of(const std::vector<Core>& cores, Number number) {
  std::size_t limit = 0;
  for (const Core& core : cores) limit = std::max(limit, number(core) + 1);
  return limit;
}

}  // namespace

Topology Topology::uniform(std::size_t sockets, std::size_t cores_per_socket, std::size_t threads_per_core) {
  Topology topology;
  const std::size_t cores = sockets * cores_per_socket;
  for (std::size_t index = 0; index < cores; ++index) {
    Core core{.socket = index / cores_per_socket, .memory_domain = index / cores_per_socket};
    for (std::size_t thread = 0; thread < threads_per_core; ++thread) core.cpus.add(thread * cores + index);
    topology.cores.push_back(std::move(core));
  }
  return topology;
}

CpuSet Topology::cpus() const {
  CpuSet all;
  for (const Core& core : cores) all.add(core.cpus);
  return all;
}

CpuSet Topology::cpus_of(std::size_t socket) const {
  CpuSet all;
  for (const Core& core : cores) {
    if (core.socket == socket) all.add(core.cpus);
  }
  return all;
}

std::size_t Topology::cpu_limit() const {
  return limit_of(cores, [](const Core& core) { return core.cpus.back(); });
}

std::size_t Topology::socket_limit() const {
  return limit_of(cores, [](const Core& core) { return core.socket; });
}

std::size_t Topology::memory_domain_limit() const {
  return limit_of(cores, [](const Core& core) { return core.memory_domain; });
}

std::vector<Frequency> steps_between(Frequency floor, Frequency baseline) {
  std::vector<Frequency> steps;
  for (auto n = static_cast<int>(std::min(baseline / megahertz(100) - 0.995, 100.0));
       n > 0 && megahertz(100) * n >= floor; --n)
    steps.push_back(megahertz(100) * n);
  return steps;
}

}  // namespace ecos
