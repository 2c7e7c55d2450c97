#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/units.hpp"
#include "ecos/protocol/orders.hpp"
#include "ecos/protocol/progress.hpp"

// The answer to a "status" request. Field names are the JSON keys.
namespace ecos {

struct CoreStatus {
  std::size_t core = 0;
  std::size_t socket = 0;
  CpuSet cpus;
  std::optional<Frequency> clock_hz;
  std::optional<double> stall_ratio;
  std::optional<Frequency> cap_hz;
  std::optional<Frequency> baseline_hz;
  std::string reason;
  std::string explanation;
  /// Over the running threads, in the last sample.
  std::optional<std::string> progress_measure;
  std::optional<double> estimated_waiting;
};

/// A job since its start, or the work outside any job during the last `metrics.refresh`.
struct WorkStatus : ProgressFigures {
  std::optional<std::int64_t> job;
  CpuSet cpus;
  /// As Slurm writes it.
  std::optional<std::string> id;
  bool suspended = false;
};

struct SocketStatus {
  std::size_t socket = 0;
  std::size_t active_threads = 0;
  std::size_t capped_cores = 0;
  /// Means over the running threads.
  std::optional<Frequency> clock_hz;
  std::optional<double> stall_ratio;
  /// The mean over the capped cores.
  std::optional<Frequency> cap_hz;
  /// Means over the last `metrics.refresh`.
  std::optional<Power> package_w;
  std::optional<Power> dram_w;
};

struct GpuStatus {
  std::string gpu;
  /// The mean over the last `metrics.refresh`.
  std::optional<Power> power_w;
};

struct UncoreStatus {
  std::size_t socket = 0;
  CpuSet cpus;
  std::optional<Frequency> cap_hz;
  std::optional<Frequency> baseline_hz;
  std::string reason;
  std::string explanation;
};

struct PowerLimitStatus : Order {
  /// "config" or "command".
  std::string source;
  std::string state;
  std::string explanation;
  /// Whether the node is kept under it.
  bool enforced = false;

  std::string describe() const;
};

struct FaultStatus {
  std::string id;
  std::string severity;
  std::string message;
  std::string remedy;
};

struct Status {
  std::string version;
  std::string host;
  std::string node_type;
  std::string mode;
  std::string policy;
  double max_slowdown = 0;
  Seconds interval_s{};
  bool paused = false;
  std::optional<Order> pause;
  std::optional<PowerLimitStatus> power_limit;
  /// Why the last order would not outlive a reboot.
  std::optional<std::string> unsaved_order;
  std::string counters;
  bool counting = false;
  bool counts_flops = false;
  std::string driver;
  /// "off", "auto", or "none" where there is no uncore to limit.
  std::string uncore = "off";
  std::optional<std::string> metrics;
  std::uint64_t ticks = 0;
  bool stuck = false;
  /// Job records that `state_dir` or the shared folder does not have yet.
  std::optional<std::size_t> waiting_records;
  std::optional<Power> node_w;
  /// As a power limit counts it: the mean over the last `metrics.refresh`.
  std::optional<Power> power_w;
  std::vector<SocketStatus> sockets;
  std::vector<CoreStatus> cores;
  std::vector<UncoreStatus> uncores;
  std::vector<GpuStatus> gpus;
  std::vector<WorkStatus> work;
  std::vector<FaultStatus> faults;
};

ECOS_JSON_DECLARE(PowerLimitStatus)
ECOS_JSON_DECLARE(Status)

}  // namespace ecos
