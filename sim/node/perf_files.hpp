#pragma once

#include <linux/perf_event.h>

#include <deque>
#include <map>

#include "ecos/sim/node/perf_scheduler.hpp"

namespace ecos::sim {

inline constexpr const char* perf_file = "/sys/class/ecos-sim/perf";
inline constexpr std::uint32_t msr_pmu_type = 12;
/// A read at this offset gives the open file's handle, by which a further event names its leader.
inline constexpr std::uint64_t handle_offset = std::uint64_t{1} << 60U;

/// Written once to an open `perf_file`, it makes that an event.
struct PerfRequest {
  perf_event_attr attributes{};
  std::int64_t cpu = 0;
  TreeEntry::Handle leader = 0;
};

/// The descriptors that perf_event_open gives for hardware events. They count on whole CPUs, and can only be read.
class PerfFiles {
 public:
  PerfFiles(FileTree& tree, const NodeModel& model, MsrFiles& msrs);

  /// When groups that share the counters next take turns.
  Seconds next_rotation() const { return next_rotation_; }
  void rotate();
  std::uint64_t reads(Cpu cpu) const { return reads_[cpu]; }

 private:
  struct Opened {
    Cpu cpu = 0;
    std::uint64_t read_format = 0;
    /// For MPERF, which is no counter of the core's: its value at the start.
    std::optional<std::uint64_t> mperf_start;
  };

  std::optional<PerfScheduler::Event> translate(const perf_event_attr& attributes) const;
  int open(TreeEntry::Handle handle, const PerfRequest& request);
  std::vector<std::uint64_t> read(TreeEntry::Handle handle, const Opened& opened);

  const NodeModel& model_;
  MsrFiles& msrs_;
  std::deque<PerfScheduler> schedulers_;
  std::vector<std::uint64_t> reads_;
  std::map<TreeEntry::Handle, Opened> opened_;
  Seconds next_rotation_ = Seconds::max();
};

}  // namespace ecos::sim
