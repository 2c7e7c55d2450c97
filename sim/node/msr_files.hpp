#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/node/file_tree.hpp"

namespace ecos::sim {

inline constexpr std::uint64_t intel_counters = 0xC1;
inline constexpr std::uint64_t intel_selectors = 0x186;
inline constexpr std::uint64_t intel_fixed_counters = 0x309;
inline constexpr std::uint64_t intel_fixed_control = 0x38D;
inline constexpr std::uint64_t intel_global_control = 0x38F;
inline constexpr std::uint64_t amd_pairs = 0xC0010200;
inline constexpr std::uint64_t amd_global_control = 0xC0000301;
inline constexpr std::uint64_t mperf = 0xE7;
inline constexpr std::uint32_t amd_merge_event = 0xFFF;

/// /dev/cpu/N/msr: performance counters that count what their selectors say, and the RAPL registers.
class MsrFiles {
 public:
  MsrFiles(FileTree& tree, const NodeModel& model);

  void freeze(bool frozen);
  /// Sets every counter to zero, as a suspend does.
  void reset();
  /// Moves every counter to just below its wrap.
  void approach_wrap();

  /// The kernel's own way to the registers. On Arm they are laid out as on AMD, and only it can reach them.
  std::uint64_t read(Cpu cpu, std::uint64_t address);
  void write(Cpu cpu, std::uint64_t address, std::uint64_t value);

  /// Through the device files.
  struct Accesses {
    std::uint64_t reads = 0;
    std::uint64_t writes = 0;
  };
  Accesses accesses(Cpu cpu) const { return pmus_[cpu].accesses; }

 private:
  static constexpr std::size_t general_counters = 8;
  static constexpr std::size_t fixed_counters = 3;

  struct Pmu {
    std::array<std::uint64_t, general_counters> selectors{};
    /// The general counters, then the fixed ones.
    std::array<double, general_counters + fixed_counters> counts{};
    std::uint64_t fixed_control = 0;
    /// Linux leaves all of Intel's counters globally enabled, and none of AMD's.
    std::uint64_t global_control = 0x7000000FF;
    std::uint64_t overflowed = 0;
    /// The model's totals when the counts were last brought up to date.
    Activity seen;
    Accesses accesses;
    std::map<std::uint64_t, std::uint64_t> other;
  };

  /// The model's totals, with the idle loop's where that polls.
  Activity totals(Cpu cpu) const;
  void catch_up(Cpu cpu);
  double events_of(const Pmu& pmu, std::size_t counter, const Activity& change) const;
  /// The share of the floating-point work that this counter sees.
  double flop_share(const Pmu& pmu, std::size_t counter) const;
  std::optional<std::size_t> counter_at(std::uint64_t address) const;
  std::uint64_t& control_at(Pmu& pmu, std::uint64_t address) const;
  std::optional<std::uint64_t> read_only(Cpu cpu, std::uint64_t address) const;

  const NodeModel& model_;
  bool intel_;
  bool arm_;
  bool frozen_ = false;
  std::vector<Pmu> pmus_;
};

}  // namespace ecos::sim
