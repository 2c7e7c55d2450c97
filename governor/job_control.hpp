#pragma once

#include <span>

#include "ecos/governor/estimator/job_learning.hpp"
#include "ecos/governor/estimator/sockets.hpp"
#include "ecos/governor/phases/steadiness.hpp"
#include "ecos/governor/planner/job_planning.hpp"
#include "ecos/governor/planner/uncore_reach.hpp"

namespace ecos::budget {

/// How many nodes a job is known to have.
enum class Extent : std::uint8_t { unknown, one_node, several_nodes };

/// The threads that share one account. Steps of a job that have different budgets count as different jobs.
struct JobKey {
  std::uint64_t job = 0;
  double max_slowdown = 0;
  Extent extent = Extent::unknown;

  auto operator<=>(const JobKey&) const = default;
};

/// Controls one job on one node: measure, learn, charge, plan.
class JobControl {
 public:
  /// `serial` tells this job's phases from all others'.
  JobControl(const JobKey& key, std::uint64_t serial, bool survey)
      : key_(key), serial_(serial), learning_(key.extent == Extent::one_node), planning_(survey) {}

  const JobKey& key() const { return key_; }
  void set_members(std::span<Member> members) { phases_.set_members(members); }

  /// First for all jobs, since they share the sockets' meters.
  void measure(const Sample& sample, Sockets& sockets, PhasePool& pool);
  /// Then for all jobs. Sets the members' wishes, which are parallel to `input.threads`, and their effects.
  void decide(const PolicyInput& input, Sockets& sockets, PhasePool& pool, std::span<ThreadWish> wishes,
              Effects& effects);
  /// As `Policy::patience`.
  int patience(int ticks) const;

 private:
  void meter(Sockets& sockets, std::int64_t index, double weight);
  Lesson learn(Sockets& sockets, PhasePool& pool);
  void follow_uncore(std::int64_t index);
  void charge(const Sample& sample, const Lesson& lesson);
  bool review(const Lesson& lesson, std::int64_t last_length);
  void plan(const Lesson& lesson);
  void update_estimates();
  /// Whether other nodes may be choosing steps for it too.
  bool in_step() const { return key_.extent == Extent::several_nodes || (key_.extent == Extent::unknown && polls_); }

  JobKey key_;
  std::uint64_t serial_;
  /// For the keys of its steady phases and its unsteady ones.
  std::uint64_t steady_era_ = 0;
  std::uint64_t unsteady_era_ = 0;
  JobPhases phases_;
  Steadiness steadiness_;
  Schedule schedule_;
  JobLearning learning_;
  Account account_;
  JobPlanning planning_;
  UncoreReach reach_;
  UncoreLag lag_;
  /// Whether any of its running threads has an uncore that may be capped.
  bool uncore_free_ = false;

  /// Samples in a row in which no thread could be governed, and in which one could.
  std::int64_t idle_ = 0;
  std::int64_t running_ = 0;
  /// Whether it has been seen to poll, so that its flop rate shows what other nodes cost it.
  bool polls_ = false;
  /// Windows in a row that have been repeated, and windows since the estimates were updated.
  int repeats_ = 0;
  double stale_windows_ = 0;
};

}  // namespace ecos::budget
