#include "ecos/governor/governor.hpp"

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <new>

#include "synthetic.hpp"

namespace {
std::size_t allocations = 0;
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace ecos::bench {
namespace {

/// Closed loop; only `decide` is timed. `cores_per_job` of zero is one job, whose threads are in three phases.
void decide(benchmark::State& state, std::size_t cores_per_job) {
  const auto threads = static_cast<std::size_t>(state.range(0));
  const Topology topology = Topology::uniform(2, threads / 4, 2);
  std::vector<Frequency> steps;
  for (int step = 27; step >= 8; --step) steps.push_back(megahertz(100) * step);
  std::vector<ClockDomain> domains;
  for (const Core& core : topology.cores) domains.push_back({core.cpus, megahertz(2800), steps});
  Governor governor(topology, domains, GovernorSettings{});

  std::vector<CapInForce> in_force(domains.size());
  std::vector<Constraint> constraints(threads);
  for (Cpu cpu = 0; cores_per_job > 0 && cpu < threads; ++cpu)
    constraints[cpu].job = cpu % domains.size() / cores_per_job;
  Sample sample{
      .elapsed = Seconds(1), .threads = std::vector<ThreadSample>(threads), .socket_power = {Power(), Power()}};
  std::uint64_t seed = 0;
  std::size_t allocated = 0;
  for ([[maybe_unused]] auto iteration : state) {
    ++sample.index;
    Power power = watts(100);
    for (Cpu cpu = 0; cpu < threads; ++cpu) {
      const std::size_t core = cpu % domains.size();
      const Frequency clock = in_force[core].cap.value_or(megahertz(2800));
      sample.threads[cpu] = synthetic_thread(clock, sample.elapsed, ++seed, core % 3);
      power += watts(100 * in_gigahertz(clock) / static_cast<double>(threads));
    }
    sample.socket_power[0] = sample.socket_power[1] = power;

    const std::size_t before = allocations;
    const SteadyTime start = std::chrono::steady_clock::now();
    const Decision& decision = governor.decide(sample, in_force, constraints);
    state.SetIterationTime(Seconds(std::chrono::steady_clock::now() - start).count());
    allocated += allocations - before;
    for (std::size_t domain = 0; domain < domains.size(); ++domain) in_force[domain].cap = decision.caps[domain];
  }
  state.counters["allocations"] = static_cast<double>(allocated);
  state.SetComplexityN(state.range(0));
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): Google Benchmark registers this way.
BENCHMARK_CAPTURE(decide, one_job, 0)
    ->RangeMultiplier(2)
    ->Range(64, 1024)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond)
    ->Complexity();
BENCHMARK_CAPTURE(decide, small_jobs, 8)
    ->RangeMultiplier(2)
    ->Range(64, 1024)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond)
    ->Complexity();
// NOLINTEND(bugprone-throwing-static-initialization)

}  // namespace
}  // namespace ecos::bench
