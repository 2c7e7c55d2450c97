#pragma once

#include <functional>
#include <memory>
#include <string>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

/// Runs tasks in order on a thread of its own, so that a slow or hung file system never holds up the control loop.
/// A task must own all that it uses, because one that hangs outlives the worker.
class Worker {
 public:
  using Task = std::function<Result<>()>;

  explicit Worker(std::size_t most_waiting);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Gives the waiting tasks a moment to finish.
  ~Worker();

  /// False, and the task is dropped, if too many are waiting.
  bool post(Task task);
  /// Whether all tasks were done within the time.
  bool drain(Seconds timeout) const;
  /// Why the last task failed, or that the present one has run for long; empty if all is well.
  std::string trouble() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::size_t most_waiting_;
};

}  // namespace ecos
