#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/sim/score/replay.hpp"

// ecos-sim's subcommands. Each returns its exit status.
namespace ecos::sim {

struct NodeOptions {
  std::string machine = "haswell";
  std::optional<std::string> workload;
  /// Nothing means all.
  std::optional<CpuSet> cpus;
  std::vector<std::string> command;
  bool host_cpufreq = false;
  bool json = false;
};

struct EnterOptions {
  std::int64_t pid = 0;
  std::vector<std::string> command;
};

struct WorkOptions {
  std::string workload;
  std::optional<CpuSet> cpus;
  Seconds length{10};
  bool json = false;
  /// By their places on the bus.
  CpuSet gpus;
};

struct RunOptions {
  std::string machine = "haswell";
  WorkOptions work{"phases", std::nullopt, Seconds(22)};
  std::optional<std::string> config_file;
};

struct DemoOptions {
  Seconds length{25};
  bool json = false;
  /// The demonstration's folder, for its part that runs on the emulated node.
  std::optional<std::string> inside;
};

enum class Suite : std::uint8_t { curves, applications, hazards, ranks, traces, survey };
inline constexpr Names<Suite, 6> suite_names{{"curves", "applications", "hazards", "ranks", "traces", "survey"}};

struct ScoreOptions {
  /// Nothing means the project's own models.
  std::optional<std::string> curves;
  std::optional<std::string> ranks;
  /// None means the project's own.
  std::vector<std::string> traces;
  ReplaySettings replay;
  /// Curves without a sweep of the uncore get a modelled one.
  bool uncore = false;
  bool one_policy = false;
  int seeds = 1;
  Suite suite = Suite::curves;
  std::optional<std::string> svg;
  bool json = false;
};

struct FitOptions {
  std::string curves;
  std::string machine = "icelake";
  /// Nothing means the machine's name.
  std::optional<std::string> cpu;
  bool json = false;
};

Result<int> run_fit(const FitOptions& options);
Result<int> run_score(ScoreOptions options);
Result<int> run_node(const NodeOptions& options);
Result<int> enter_node(const EnterOptions& options);
Result<int> run_work(const WorkOptions& options);
/// Stands in for ecos-kernel on an emulated node.
Result<int> run_modelled_kernel(const WorkOptions& options);
Result<int> run_in_process(const RunOptions& options);
Result<int> run_demo(const DemoOptions& options);

struct RunTotals {
  Seconds elapsed;
  Energy energy;
};
void print_comparison(const RunTotals& uncapped, const RunTotals& governed, bool json);

/// The chosen CPUs, or all; an error if the node lacks one of them.
Result<CpuSet> choose_cpus(const std::optional<CpuSet>& chosen, const CpuSet& all);

}  // namespace ecos::sim
