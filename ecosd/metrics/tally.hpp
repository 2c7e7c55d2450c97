#pragma once

#include <array>
#include <vector>

#include "ecos/ecosd/metrics/catalogue.hpp"
#include "ecos/ecosd/node.hpp"

namespace ecos {

/// A thread with at least this stall ratio looks memory-bound.
inline constexpr double memory_bound_stall_ratio = 0.3;

/// Sums ticks up into the node's metrics: totals since the start, and means since the last page.
class Tally {
 public:
  void count(const TickView& tick);
  /// A tick that needed no sample.
  void count_rest() {
    ++ticks_;
    ++rested_;
  }
  void count_duration(Seconds duration);
  /// Adds the node's series and starts new means.
  void write(MetricPage& page, const Node& node, const DaemonConfig& config);

  std::uint64_t ticks() const { return ticks_; }
  /// The mean between the last two pages, which is as fine as an ordinary user may see it.
  std::optional<Power> power(const Node& node, EnergyDomain domain, std::optional<std::size_t> socket) const;
  std::optional<Power> power_of_reading(std::size_t index) const {
    return index < meter_windows_.size() ? meter_windows_[index].mean : std::nullopt;
  }
  /// The same for the whole node, as a power limit counts it.
  std::optional<Power> whole_power() const { return whole_power_; }

 private:
  struct SocketTotals {
    Seconds active{};
    Seconds capped{};
    Seconds uncore_capped{};
    Seconds memory_bound{};
    Seconds lost{};
    Seconds allowed{};
    Energy uncapped_energy;
    std::uint64_t transitions = 0;
  };
  struct LimitWindow {
    double cap_hertz_seconds = 0;
    double baseline_hertz_seconds = 0;
    double seconds = 0;

    void add(const TickView& tick, std::optional<std::size_t> domain);
    void write(MetricPage& page, std::string_view cap, std::string_view baseline, const std::string& socket) const;
  };
  struct SocketWindow {
    ThreadSample running;
    LimitWindow core;
    LimitWindow uncore;
  };
  struct MeterWindow {
    Energy start;
    std::uint64_t gaps = 0;
    bool whole = true;
    std::optional<Power> mean;
  };

  void count_thread(const TickView& tick, Cpu cpu, std::size_t socket);
  void write_energy(MetricPage& page, const Node& node);
  void write_survey(MetricPage& page);
  void write_sockets(MetricPage& page, const Node& node) const;
  void write_threads(MetricPage& page, const Node& node) const;
  void write_loop(MetricPage& page) const;

  std::vector<SocketTotals> totals_;
  std::vector<SocketWindow> windows_;
  std::vector<ThreadSample> thread_windows_;
  std::vector<MeterWindow> meter_windows_;
  Seconds window_length_{};
  Energy whole_energy_;
  Seconds whole_metered_{};
  std::optional<Power> whole_power_;
  bool estimating_ = false;
  /// An estimate can be revised downwards, and a counter must not fall.
  Prospect prospect_;
  PerBudget<Energy> published_saving_{};
  std::uint64_t ticks_ = 0;
  /// Since the last sample.
  double rested_ = 0;
  double ticks_missed_ = 0;
  Seconds duration_sum_{};
  std::array<std::uint64_t, 7> duration_counts_{};
};

}  // namespace ecos
