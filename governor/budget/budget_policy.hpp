#pragma once

#include <vector>

#include "ecos/governor/budget/account.hpp"
#include "ecos/governor/budget/standing.hpp"
#include "ecos/governor/budget/team_pool.hpp"
#include "ecos/governor/policy.hpp"
#include "ecos/governor/settings.hpp"

namespace ecos::budget {

/// The least energy per unit of work within a slowdown budget. docs/governor.md explains the method.
///
/// Each sample, every thread is sorted into a phase; each phase learns from its threads; the threads' accounts are
/// charged; and each phase chooses its next rung with what its poorest thread can afford.
class BudgetPolicy final : public Policy {
 public:
  BudgetPolicy(const Topology& topology, std::span<const ClockDomain> domains, const GovernorSettings& settings);

  void wish(const PolicyInput& input, std::span<Choice> wishes, Effects& effects) override;

 private:
  struct Thread {
    std::uint64_t job = 0;
    Rhythm rhythm;
    Account account;
    Team* team = nullptr;
    /// The phase that `standing` refers to, which is kept while the thread is away.
    std::uint64_t home = 0;
    Standing standing;
    bool needs_standing = false;
    /// Its tapered rate in a long trial, if it has been there from the start.
    double trial_sum = 0;
    double trial_weight = 0;
    bool whole_trial = false;

    // The present sample.
    Signature signature;
    std::size_t rung = 0;
    std::size_t previous_rung = 0;
    /// The share of time that the thread may lose.
    double budget = 0;
    /// Its rate in the trial that has just ended, less its offset.
    std::optional<double> trial_rate;
  };

  void sort_thread(const PolicyInput& input, const ThreadView& view, Thread& thread);
  static bool stays_in(const Phase& phase, const Thread& thread, Frequency clock);
  Team* find_team(const PolicyInput& input, const ThreadView& view, const Applicant& applicant);
  void enrol(const PolicyInput& input, const ThreadView& view, Thread& thread);
  void settle_account(const PolicyInput& input, const ThreadView& view, Thread& thread, Effects& effects);
  void estimate_platform(const Sample& sample);
  void estimate_saving(Effects& effects) const;
  bool is_parallel(const Constraint& constraint) const { return constraint.nodes > 1 || settings_.assume_parallel; }
  Choice wish_of(const ThreadView& view, const Thread& thread) const;

  /// Per socket, over the threads that caps affected in the present sample.
  struct Saving {
    double ratio_sum = 0;
    double threads = 0;
    bool unknown = false;
  };

  GovernorSettings settings_;
  std::vector<Ladder> ladders_;
  /// By domain.
  std::vector<std::size_t> ladder_of_;
  /// By CPU.
  std::vector<Thread> threads_;
  TeamPool teams_;
  std::vector<SocketState> sockets_;
  std::vector<Saving> savings_;
  Power platform_per_socket_;
  std::int64_t last_index_ = 0;
};

}  // namespace ecos::budget
