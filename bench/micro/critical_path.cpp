// The critical path first against first in, first out, on a simulated pool of processors.
// ECOS_WORKFLOWS may name a folder of WfCommons instances to add.
#include "ecos/broker/order/critical_path.hpp"

#include <benchmark/benchmark.h>

#include <map>
#include <queue>

#include "ecos/base/json.hpp"
#include "ecos/files/files.hpp"

namespace ecos::bench {
namespace {

struct Workflow {
  std::vector<double> durations;
  std::vector<std::vector<std::size_t>> parents;
};

/// A task for each operation on a block, which takes as long as it has floating-point operations.
Workflow cholesky(int blocks) {
  Workflow flow;
  using Block = std::pair<int, int>;
  std::map<Block, std::size_t> writer;
  const auto add = [&](double flops, Block written, std::vector<Block> read) {
    read.push_back(written);
    flow.parents.emplace_back();
    for (const Block& block : read) {
      if (writer.contains(block)) flow.parents.back().push_back(writer[block]);
    }
    writer[written] = flow.durations.size();
    flow.durations.push_back(flops);
  };
  for (int k = 0; k < blocks; ++k) {
    add(1.0 / 3, {k, k}, {});
    for (int i = k + 1; i < blocks; ++i) add(1, {i, k}, {{k, k}});
    for (int i = k + 1; i < blocks; ++i) {
      for (int j = k + 1; j <= i; ++j) add(i == j ? 1 : 2, {i, j}, {{i, k}, {j, k}});
    }
  }
  return flow;
}

Workflow read_instance(const std::string& path) {
  const Json workflow = parse_json(read_file(path, 1U << 30U).value()).at("workflow");
  Workflow flow;
  std::map<std::string, std::size_t> index;
  for (const Json& task : workflow.at("execution").at("tasks")) {
    index[task.at("id")] = flow.durations.size();
    flow.durations.push_back(task.at("runtimeInSeconds"));
  }
  flow.parents.resize(flow.durations.size());
  for (const Json& task : workflow.at("specification").at("tasks")) {
    for (const Json& parent : task.at("parents")) flow.parents[index.at(task.at("id"))].push_back(index.at(parent));
  }
  return flow;
}

/// A free processor takes the ready task that comes first in `order`; without one, the task that got ready first.
double makespan(const Workflow& flow, std::size_t processors, const std::vector<std::size_t>& order) {
  using Entry = std::pair<double, std::size_t>;
  using Queue = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;
  std::vector<double> place(flow.parents.size());
  for (std::size_t i = 0; i < order.size(); ++i) place[order[i]] = static_cast<double>(i);
  std::vector<std::vector<std::size_t>> children(flow.parents.size());
  std::vector<std::size_t> waiting;
  Queue ready;
  Queue running;
  for (std::size_t task = 0; task < flow.parents.size(); ++task) {
    for (const std::size_t parent : flow.parents[task]) children[parent].push_back(task);
    waiting.push_back(flow.parents[task].size());
    if (waiting.back() == 0) ready.emplace(place[task], task);
  }
  double now = 0;
  while (!ready.empty() || !running.empty()) {
    for (; !ready.empty() && running.size() < processors; ready.pop()) {
      running.emplace(now + flow.durations[ready.top().second], ready.top().second);
    }
    now = running.top().first;
    for (; !running.empty() && running.top().first <= now + 1e-9; running.pop()) {
      for (const std::size_t child : children[running.top().second]) {
        if (--waiting[child] == 0) ready.emplace(order.empty() ? now : place[child], child);
      }
    }
  }
  return now;
}

void order_and_compare(benchmark::State& state, const Workflow& flow, std::size_t processors) {
  std::vector<std::size_t> order;
  for ([[maybe_unused]] auto iteration : state) order = broker::critical_order(flow.durations, flow.parents);
  state.counters["tasks"] = static_cast<double>(order.size());
  state.counters["critical_path"] = broker::remaining_paths(flow.durations, flow.parents).at(order.front());
  state.counters["simulated_speed_up"] = makespan(flow, processors, {}) / makespan(flow, processors, order);
}

void order_cholesky(benchmark::State& state) {
  order_and_compare(state, cholesky(static_cast<int>(state.range(0))), 22);
}

std::vector<std::string> instance_files() {
  const char* folder = std::getenv("ECOS_WORKFLOWS");
  std::vector<std::string> paths;
  if (!folder) return paths;
  for (const std::string& name : list_directory(folder)) paths.push_back(fmt::format("{}/{}", folder, name));
  return paths;
}

void order_instance(benchmark::State& state) {
  const std::vector<std::string> paths = instance_files();
  if (paths.empty()) {
    state.SkipWithError("ECOS_WORKFLOWS names no folder of instances");
    return;
  }
  const std::string& path = paths.at(static_cast<std::size_t>(state.range(0)));
  state.SetLabel(path.substr(path.rfind('/') + 1));
  order_and_compare(state, read_instance(path), static_cast<std::size_t>(state.range(1)));
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): Google Benchmark registers this way.
BENCHMARK(order_cholesky)->ArgName("blocks")->ArgsProduct({{8, 13, 18, 23, 28, 34}})->Unit(benchmark::kMillisecond);
BENCHMARK(order_instance)
    ->ArgNames({"file", "processors"})
    ->ArgsProduct({benchmark::CreateDenseRange(0, std::max<std::int64_t>(std::ssize(instance_files()), 1) - 1, 1),
                   {4, 22}});
// NOLINTEND(bugprone-throwing-static-initialization)

}  // namespace
}  // namespace ecos::bench
