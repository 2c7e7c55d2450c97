#pragma once

#include <vector>

#include "ecos/governor/job_control.hpp"
#include "ecos/governor/settings.hpp"

namespace ecos::budget {

/// The least energy per unit of work within a slowdown budget. docs/contributors/governor.md explains the method.
///
/// This sorts a node's threads by job, and lets each job's `JobControl` decide.
class BudgetPolicy final : public Policy {
 public:
  BudgetPolicy(const Topology& topology, std::span<const ClockDomain> domains, const GovernorSettings& settings);

  void wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& effects) override;
  int patience(int ticks) const override;

 private:
  JobKey key_of(const Constraint& constraint) const;
  void sort_into_jobs(const PolicyInput& input);

  GovernorSettings settings_;
  /// The different ladders, and which of them each domain has.
  std::vector<Ladder> ladders_;
  std::vector<std::size_t> ladder_of_;
  /// Job by job; each job sees its own stretch. `keys_` is by CPU, and says whose each thread was.
  std::vector<Member> members_;
  std::vector<JobKey> keys_;
  std::vector<JobControl> jobs_;
  std::uint64_t last_serial_ = 0;
  PhasePool pool_;
  Sockets sockets_;
};

}  // namespace ecos::budget
