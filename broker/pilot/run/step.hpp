#pragma once

#include "ecos/broker/pilot/run/launch.hpp"

namespace ecos::broker {

/// One srun. It runs a task of ranks, or other tasks one after another.
class PilotStep {
 public:
  struct News {
    /// It has got its cores, and its first task starts.
    bool began = false;
    /// How the present task has ended.
    std::optional<int> task_status;
    /// How srun has.
    std::optional<int> exit_status;
  };

  /// Unless it is `kept`, it ends with this task.
  static Result<PilotStep> start(const slurm::JobHandle& job, const TaskLaunch& launch, bool kept);

  /// For a step that is kept, and whose task has ended.
  void run(const TaskLaunch& launch);
  /// It ends once its task has.
  void close() { input_ = Fd(); }
  /// Ends the task too.
  void kill();

  /// When this is readable, there is news. It is negative once srun is about to exit.
  int channel() const { return channel_.get(); }
  News news();

  bool takes_more() const { return static_cast<bool>(input_); }
  /// Slurm or the pilot has ended it, so a task that exits with 0 may only have saved its state.
  bool was_cut_short() const { return cut_short_; }
  std::optional<std::int64_t> id() const { return id_; }
  /// The last of what the task or srun has said on standard error.
  const std::string& last_words() const { return last_words_; }

 private:
  explicit PilotStep(Child srun) : srun_(std::move(srun)) {}
  void take_line(std::string_view line, News& news);

  Child srun_;
  Fd input_;
  Fd channel_;
  std::string unread_;
  std::string last_words_;
  std::optional<std::int64_t> id_;
  bool cut_short_ = false;
};

}  // namespace ecos::broker
