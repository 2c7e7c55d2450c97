#include "ecos/files/worker.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "ecos/base/time.hpp"

namespace ecos {

struct Worker::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Task> waiting;
  std::optional<SteadyTime> busy_since;
  std::string error;
  bool stopping = false;

  void run() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return stopping || !waiting.empty(); });
      if (stopping) return;
      const Task task = std::move(waiting.front());
      waiting.pop_front();
      busy_since = steady_now();
      lock.unlock();
      const Result<> result = task();
      lock.lock();
      error = result ? "" : result.error().message;
      busy_since.reset();
      changed.notify_all();
    }
  }
};

Worker::Worker(std::size_t most_waiting) : state_(std::make_shared<State>()), most_waiting_(most_waiting) {
  std::thread([state = state_] { state->run(); }).detach();
}

Worker::~Worker() {
  drain(Seconds(0.5));
  const std::scoped_lock lock(state_->mutex);
  state_->stopping = true;
  state_->changed.notify_all();
}

bool Worker::post(Task task) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->waiting.size() >= most_waiting_) return false;
  state_->waiting.push_back(std::move(task));
  state_->changed.notify_all();
  return true;
}

bool Worker::drain(Seconds timeout) const {
  std::unique_lock lock(state_->mutex);
  return state_->changed.wait_for(lock, timeout, [this] { return state_->waiting.empty() && !state_->busy_since; });
}

std::string Worker::trouble() const {
  const std::scoped_lock lock(state_->mutex);
  const bool hung = state_->busy_since && steady_now() - *state_->busy_since > Seconds(5);
  return hung ? "the file system does not answer" : state_->error;
}

}  // namespace ecos
