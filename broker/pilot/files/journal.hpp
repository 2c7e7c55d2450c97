#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "ecos/base/json.hpp"
#include "ecos/broker/pilot/schedule/graph.hpp"

namespace ecos::broker {

/// What a pilot has done, a line for each event, so that the next one runs only the rest. docs/reference/formats.md has
/// the format.
class PilotJournal {
 public:
  struct Addition {
    /// Empty if it came from outside.
    std::string adder;
    std::string requests;
    std::size_t run = 0;
  };

  /// A journal that is not there is an empty one.
  static Result<PilotJournal> read(const std::string& folder);
  /// Also takes the journal for this process, and with `afresh` forgets all but the steps that may still run.
  static Result<PilotJournal> open(const std::string& folder, bool afresh);

  /// Success, or a cancellation. A task that has failed gets another try.
  std::optional<TaskState> outcome(const PilotJob& job, std::int64_t iteration) const;
  /// Removes the first of the earlier runs' additions that passes the test.
  std::optional<Addition> take_addition(const std::function<bool(const Addition&)>& test);
  /// "JOB.STEP" of each task that started and was never seen to end.
  Words stray_steps() const;

  Result<> note_addition(std::string_view requests, const std::string& adder) const {
    return append({{"added", requests}, {"by", adder}});
  }
  Result<> note(const TaskGraph& graph, TaskIndex index, std::int64_t slurm_job) const;
  /// For a task that must run again, since it or a parent has changed. That must hold even if it does not start now.
  Result<> withdraw_outcome(const TaskGraph& graph, TaskIndex index) const;

 private:
  Result<> take_line(std::string_view line, std::size_t number);
  Result<> append(const Json& entry) const;

  std::string path_;
  Fd file_;
  /// Those that stand, with the digest of their work, by that of the task's name.
  std::unordered_map<std::uint64_t, std::pair<std::uint64_t, TaskState>> outcomes_;
  std::vector<Addition> additions_;
  std::set<std::string> adders_;
  std::size_t runs_ = 0;
  std::map<std::string, std::string> steps_;
};

}  // namespace ecos::broker
