#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/node/file_tree.hpp"

namespace ecos::sim {

/// /dev/cpu/N/msr: performance counters that count what their selectors say, and the RAPL registers.
class MsrFiles {
 public:
  MsrFiles(FileTree& tree, const NodeModel& model);

  void freeze(bool frozen);
  /// Sets every counter to zero, as a suspend does.
  void reset();
  /// Moves every counter to just below its wrap.
  void approach_wrap();

 private:
  static constexpr std::size_t general_counters = 8;
  static constexpr std::size_t fixed_counters = 3;

  struct Pmu {
    std::array<std::uint64_t, general_counters> selectors{};
    /// The general counters, then the fixed ones.
    std::array<double, general_counters + fixed_counters> counts{};
    std::uint64_t fixed_control = 0;
    /// Linux leaves all counters globally enabled.
    std::uint64_t global_control = 0x7000000FF;
    std::uint64_t overflowed = 0;
    /// The model's totals when the counts were last brought up to date.
    Activity seen;
    std::map<std::uint64_t, std::uint64_t> other;
  };

  void catch_up(Cpu cpu);
  double events_of(const Pmu& pmu, std::size_t counter, const Activity& change) const;
  /// The share of the floating-point work that this counter sees.
  double flop_share(const Pmu& pmu, std::size_t counter) const;
  std::optional<std::size_t> counter_at(std::uint64_t address) const;
  std::uint64_t& control_at(Pmu& pmu, std::uint64_t address) const;
  std::optional<std::uint64_t> read_only(Cpu cpu, std::uint64_t address) const;
  std::uint64_t read(Cpu cpu, std::uint64_t address);
  void write(Cpu cpu, std::uint64_t address, std::uint64_t value);

  const NodeModel& model_;
  bool intel_;
  bool frozen_ = false;
  std::vector<Pmu> pmus_;
};

}  // namespace ecos::sim
