// The daemon's whole tick, back to back, with made-up counts in place of LIKWID, which stops at 300 threads.
// It sets caps, so it runs only on an emulated node; scripts/benchmark starts one.
#include <benchmark/benchmark.h>

#include "ecos/ecosd/daemon.hpp"
#include "synthetic.hpp"

namespace ecos::bench {
namespace {

class SyntheticSource final : public CounterSource {
 public:
  explicit SyntheticSource(const Node& node) : node_(node) {}

  std::string_view name() const override { return "synthetic"; }
  bool counts_flops() const override { return true; }
  std::optional<Fault> read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime /*deadline*/) override {
    for (Cpu cpu = 0; cpu < threads.size(); ++cpu) {
      const Cap cap = node_.clocks.in_force()[*node_.domain_of[cpu]].cap;
      threads[cpu] = synthetic_thread(cap.value_or(megahertz(2800)), elapsed, ++seed_, 0);
    }
    return std::nullopt;
  }

 private:
  const Node& node_;
  std::uint64_t seed_ = 0;
};

double resident_kilobytes() {
  return to_number(words(read_attribute("/proc/self/statm").value_or("0 0")).at(1)).value_or(0) * 4;
}

void tick(benchmark::State& state) {
  const char* folder = std::getenv("ECOS_BENCH_DIR");
  if (folder == nullptr || !exists("/sys/class/ecos-sim")) {
    state.SkipWithError("run it through scripts/benchmark");
    return;
  }
  DaemonConfig config{.mode = Mode::control, .interval = Seconds(1e-4), .run_dir = folder, .state_dir = folder};
  config.counters.source = CounterChoice::perf;
  config.metrics = {std::nullopt, Seconds(0.1)};
  const std::unique_ptr<Daemon> daemon = *Daemon::start(config);
  daemon->node().counters.keeper().use(std::make_unique<SyntheticSource>(daemon->node()));
  std::int64_t index = 0;
  while (index < 2000) daemon->tick(++index);

  const auto footprint = [&](const std::string& when) {
    state.counters["kB_" + when] = resident_kilobytes();
    state.counters["fds_" + when] = static_cast<double>(list_directory("/proc/self/fd").size());
    state.counters["series_" + when] = static_cast<double>(daemon->exporter().series());
  };
  footprint("before");
  for ([[maybe_unused]] auto iteration : state) daemon->tick(++index);
  footprint("after");
  daemon->stop();
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): Google Benchmark registers this way.
BENCHMARK(tick)->Name("tick/short")->Iterations(2000)->MeasureProcessCPUTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(tick)->Name("tick/million")->Iterations(1'000'000)->MeasureProcessCPUTime()->Unit(benchmark::kMicrosecond);
// NOLINTEND(bugprone-throwing-static-initialization)

}  // namespace
}  // namespace ecos::bench
