#pragma once

#include <unordered_map>

#include "ecos/base/json.hpp"
#include "ecos/broker/pilot/schedule/graph.hpp"

namespace ecos::broker {

/// What a pilot has done, a line for each event, so that the next one runs only the rest. docs/reference/formats.md has
/// the format.
class PilotJournal {
 public:
  /// A journal that is not there is an empty one.
  static Result<PilotJournal> read(const std::string& folder);
  /// Also takes the journal for this process, and with `afresh` forgets all but the steps that may still run.
  static Result<PilotJournal> open(const std::string& folder, bool afresh);

  /// Success, or a cancellation. A task that has failed gets another try.
  std::optional<TaskState> outcome(const PilotJob& job, std::int64_t iteration) const;
  /// The requests that tasks have added, in their order.
  const Words& additions() const { return additions_; }
  /// "JOB.STEP" of each task that started and was never seen to end.
  Words stray_steps() const;

  Result<> note_addition(std::string_view requests) const { return append({{"added", requests}}); }
  Result<> note(const TaskGraph& graph, TaskIndex index, std::int64_t slurm_job) const;

 private:
  Result<> take_line(std::string_view line, std::size_t number);
  Result<> append(const Json& entry) const;

  std::string path_;
  Fd file_;
  /// By a digest of the task's name and work.
  std::unordered_map<std::uint64_t, TaskState> outcomes_;
  Words additions_;
  std::map<std::string, std::string> steps_;
};

}  // namespace ecos::broker
