#pragma once

#include "ecos/ecosd/jobs/job.hpp"

namespace ecos {

/// A job's or a step's part of the GPUs.
struct CardShares {
  /// Parallel to the meters' readings.
  std::vector<double> of_reading;
  /// It holds one that has no meter, or Slurm has not said which.
  bool unmetered = false;
};

/// The share of each card's instances that these are.
CardShares card_shares(std::span<const GpuSlot> slots, const Node& node);

/// Which job holds what, at one moment. Jobs are known by their places in the list.
///
/// Jobs that hold one CPU share it equally, but one that runs a step goes before one that does not. A suspended job
/// holds no CPU, and keeps its GPUs, as it does in Slurm.
class Holders {
 public:
  Holders(const Node& node, std::span<const Job> jobs);

  /// Of one of that job's CPUs.
  double share(std::size_t job, Cpu cpu) const {
    return cpu < cpus_.size() && claims_[job] > 0 && cpus_[cpu].claim == claims_[job] ? 1 / cpus_[cpu].holders : 0;
  }
  bool is_held(Cpu cpu) const { return cpus_[cpu].claim > 0; }
  /// The job that has the node to itself.
  std::optional<std::size_t> sole() const { return sole_; }
  const CardShares& cards(std::size_t job) const { return cards_[job]; }
  /// By all jobs together.
  double card_held(std::size_t reading) const { return cards_held_[reading]; }

 private:
  struct HeldCpu {
    int claim = 0;
    double holders = 0;
  };

  void find_sole(const Node& node, std::span<const Job> jobs);
  void share_cards(const Node& node, std::span<const Job> jobs);

  std::vector<int> claims_;
  std::vector<HeldCpu> cpus_;
  std::optional<std::size_t> sole_;
  std::vector<CardShares> cards_;
  std::vector<double> cards_held_;
};

}  // namespace ecos
