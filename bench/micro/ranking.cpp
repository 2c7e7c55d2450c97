// Reading and ranking large jobs.
#include <benchmark/benchmark.h>

#include <random>

#include "ecos/broker-criteria/rank.hpp"
#include "ecos/broker/jobs/job.hpp"

namespace ecos::bench {
namespace {

using namespace criteria;

/// Ten sites of five node types. The smaller `nodes`, the more the kernels compete for them.
std::vector<Site> make_sites(std::mt19937& random, std::int64_t nodes) {
  std::vector<Site> sites(10);
  for (Site& site : sites) {
    site = {.name = fmt::format("site{}", &site - sites.data()), .wait = Seconds(random() % 3600)};
    for (int type = 0; type < 5; ++type) {
      site.node_types.push_back({.name = fmt::format("type{}", type),
                                 .nodes = nodes + static_cast<std::int64_t>(random() % 50),
                                 .cores = static_cast<std::int64_t>(16 + random() % 113),
                                 .power = watts(static_cast<double>(200 + random() % 500))});
    }
  }
  return sites;
}

void many_plans(benchmark::State& state) {
  std::string xml =
      R"(<qcgJob appId="a"><task taskId="t"><requirements><patternTopology><kernels><kernel id="k"/></kernels><plans>)";
  for (int plan = 0; plan < 5330; ++plan) {
    xml += fmt::format(R"(
      <plan id="plan{}">
        <costs><time>PT0H{}M{}S</time><energy>{}</energy></costs>
        <group><kernel refid="k"><node host="site{}">type{}</node><cores>{}</cores></kernel></group>
      </plan>)",
                       plan, 1 + plan % 59, plan % 60, 1000 + plan, plan % 10, plan % 5, 1 + plan);
  }
  xml += "</plans></patternTopology></requirements></task></qcgJob>";
  std::mt19937 random(state.threads());
  const std::vector<Site> sites = make_sites(random, 1000);
  for ([[maybe_unused]] auto iteration : state) {
    state.counters["ranked"] =
        static_cast<double>(rank(broker::parse_job(xml, "").value().tasks.at(0).request, sites).allocations.size());
  }
}

void many_kernels(benchmark::State& state) {
  std::mt19937 random(static_cast<unsigned>(state.range(0)));
  const Estimates estimates{
      .wait = [](const Request& request) { return WaitEstimate{request.site.wait + Seconds(request.nodes * 20)}; }};
  double proven = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const std::vector<Site> sites = make_sites(random, state.range(0));
    Task task{.plans = {{.time = Seconds(7200)}}, .objective = {{1}, {1}, {1}}};
    std::vector<Group>& groups = task.plans[0].groups;
    for (int kernel = 0; kernel < 20; ++kernel) {
      if (kernel % 2 == 0) groups.emplace_back();
      const Amount amount{.cores = static_cast<std::int64_t>(1 + random() % 1000), .whole_nodes = true};
      groups.back().kernels.push_back({.alternatives = {{{}, amount}}});
    }
    proven += rank(task, sites, estimates).allocations.at(0).proven ? 1 : 0;
  }
  state.counters["proven"] = {proven, benchmark::Counter::kAvgIterations};
}

/// A plan of three kernels that names each node type of so many sites.
void many_types(benchmark::State& state) {
  std::vector<Site> sites;
  Alternative anywhere{.amount = {.cores = 100}};
  for (std::int64_t i = 0; i < state.range(0) / 10; ++i) {
    Site& site = sites.emplace_back(Site{.name = fmt::format("site{}", i), .wait = Seconds(60 * i)});
    for (std::int64_t k = 0; k < 10; ++k) {
      site.node_types.push_back({.name = fmt::format("type{}", k),
                                 .nodes = 100,
                                 .cores = 16 + 8 * k,
                                 .power = watts(static_cast<double>(200 + 30 * k + i % 17))});
      anywhere.choices.push_back({site.name, site.node_types.back().name});
    }
  }
  const Kernel kernel{.alternatives = {anywhere}};
  const Task task{.plans = {{.groups = {{{kernel, kernel, kernel}}}, .time = Seconds(1000)}}, .objective = {{1}, {1}}};
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(rank(task, sites));
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): Google Benchmark registers this way.
BENCHMARK(many_plans)->Name("read_and_rank/5330_plans")->Unit(benchmark::kMillisecond);
BENCHMARK(many_types)
    ->Name("rank/3_kernels/types")
    ->RangeMultiplier(10)
    ->Range(100, 10000)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(many_kernels)
    ->Name("rank/20_kernels_50_types/nodes")
    ->Arg(1000)
    ->Arg(100)
    ->Arg(20)
    ->Iterations(20)
    ->Unit(benchmark::kMillisecond);
// NOLINTEND(bugprone-throwing-static-initialization)

}  // namespace
}  // namespace ecos::bench
