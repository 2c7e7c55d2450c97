#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/node/file_tree.hpp"

namespace ecos::sim {

/// The kernel's CPUFreq core: one request shared by all writers, kernel limits beside it, and a limit that shows the
/// lower of the two, rounded down, a little later.
class CpufreqFiles {
 public:
  struct Policy {
    CpuSet cpus;
    Frequency request;
    Frequency minimum_request;
    std::optional<Frequency> kernel_limit;
    /// The firmware's, which no file shows.
    std::optional<Frequency> throttle;
    /// What scaling_max_freq shows.
    Frequency limit;
    std::string governor = "performance";
    bool refuses_writes = false;
    /// For tests of what was ever written.
    std::uint64_t writes = 0;
    Frequency lowest_request;
  };

  CpufreqFiles(FileTree& tree, NodeModel& model);

  /// Moves the model on, putting each write into effect at its time.
  void advance_to(Seconds time);

  void set_kernel_limit(const CpuSet& cpus, std::optional<Frequency> limit);
  void throttle(const CpuSet& cpus, std::optional<Frequency> limit);
  void refuse_writes(const CpuSet& cpus, bool refuse);
  /// The firmware decides the clock, whatever the limit says.
  void ignore_limits(bool ignore);
  void set_delay(Seconds delay) { delay_ = delay; }
  /// Like a real change of driver, this forgets all requests.
  void set_driver(std::string name);

  const std::vector<Policy>& policies() const { return policies_; }

 private:
  struct Pending {
    Seconds due;
    std::size_t policy;
  };

  void add_policy_files(FileTree& tree, std::size_t index);
  int request_limit(std::size_t index, std::string_view text);
  void enforce(Policy& policy);
  Frequency round_down(Frequency value) const;

  NodeModel& model_;
  std::vector<Frequency> limits_;
  std::string driver_;
  Seconds delay_;
  bool ignoring_ = false;
  std::vector<Policy> policies_;
  std::deque<Pending> pending_;
};

}  // namespace ecos::sim
