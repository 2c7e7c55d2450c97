#pragma once

#include <future>
#include <optional>
#include <thread>

#include "ecos/base/units.hpp"

// For calls into a file system that may hang. A task must own all that it uses, since it can outlive its caller.
namespace ecos {

/// Unlike that of std::async, this future can be dropped without waiting.
template <class Task>
auto in_background(Task task) {
  std::packaged_task<std::invoke_result_t<Task>()> packaged(std::move(task));
  auto result = packaged.get_future();
  std::thread(std::move(packaged)).detach();
  return result;
}

/// Nothing if the task outlasts the timeout.
template <class Task>
std::optional<std::invoke_result_t<Task>> within(Seconds timeout, Task task) {
  auto result = in_background(std::move(task));
  if (result.wait_for(timeout) != std::future_status::ready) return std::nullopt;
  return result.get();
}

}  // namespace ecos
