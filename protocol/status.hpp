#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/units.hpp"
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
  std::string counters;
  bool counting = false;
  bool counts_flops = false;
  std::string driver;
  std::optional<std::string> metrics;
  std::uint64_t ticks = 0;
  bool stuck = false;
  std::optional<Power> node_w;
  std::vector<SocketStatus> sockets;
  std::vector<CoreStatus> cores;
  std::vector<WorkStatus> work;
  std::vector<FaultStatus> faults;
};

void to_json(nlohmann::json& json, const Status& value);
void from_json(const nlohmann::json& json, Status& value);

}  // namespace ecos
