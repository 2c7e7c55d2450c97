#pragma once

#include <list>

#include "ecos/base/time.hpp"
#include "ecos/broker/pilot/files/journal.hpp"
#include "ecos/broker/pilot/run/step.hpp"

namespace ecos::broker {

/// Runs a schedule's tasks as Slurm steps, and writes down how they end.
///
/// Each task has a step of its own, so that ECOS accounts for it. Where the tasks outnumber the steps that Slurm still
/// allows the job, a step stays for the next task that needs the same cores.
class Runner {
 public:
  struct Settings {
    slurm::Allocation allocation;
    std::string root;
    /// The most steps that start in a second.
    double rate = 0;
    bool share_steps = false;
  };

  Runner(Schedule& schedule, const PilotJournal& journal, Settings settings);

  /// Starts what can start.
  void start_tasks();
  /// Waits for news from the steps or from `other`, until the deadline at the latest, and takes them in.
  void wait(int other, SteadyTime deadline);
  /// Call it when tasks have been added.
  void count_steps_needed();
  void cancel(TaskIndex index);
  /// Starts nothing more. With `now`, it ends the tasks that run, which stay unfinished.
  void stop(const std::string& why, bool now);

  bool is_idle() const { return slots_.empty(); }
  std::vector<TaskIndex> executing() const;
  /// Empty unless it has stopped.
  const std::string& why_stopped() const { return why_stopped_; }
  bool shares_steps() const { return settings_.share_steps; }
  std::int64_t steps_started() const { return steps_started_; }
  /// Since it began.
  Seconds clock() const { return steady_now() - began_; }

 private:
  /// Cores with the step that holds them, or is about to.
  struct Slot {
    Shares shares;
    std::optional<TaskIndex> task;
    std::optional<PilotStep> step;
    std::optional<int> status;
    /// What becomes of a task that the pilot has killed.
    std::optional<TaskState> fate;
    SteadyTime not_before{};
    int tries = 0;
  };

  void launch(Slot& slot);
  void begin_task(Slot& slot);
  /// False once the slot is no longer needed.
  bool take_news(Slot& slot);
  bool retry(Slot& slot);
  void end_task(Slot& slot, int status, const std::string& why);
  void note(TaskIndex index);

  Schedule& schedule_;
  const PilotJournal& journal_;
  Settings settings_;
  std::list<Slot> slots_;
  SteadyTime began_ = steady_now();
  SteadyTime next_step_ = began_;
  std::int64_t steps_started_ = 0;
  std::int64_t steps_used_ = 0;
  std::int64_t failures_ = 0;
  std::string why_stopped_;
};

}  // namespace ecos::broker
