#pragma once

#include <functional>
#include <queue>
#include <random>
#include <vector>

#include "ecos/broker/wait/model.hpp"

namespace ecos::broker {

/// Plays a log forward, and keeps a bounded sample of its jobs to learn from. A job's start and end are held back
/// until the replay passes them; nothing else here reads them.
// NOLINTNEXTLINE(bugprone-random-generator-seed): the same log must give the same predictions.
class QueueReplay {
 public:
  /// Lets all happen that is earlier than `now`.
  void advance(Seconds now);
  /// Jobs must come in the order of submission.
  void submit(const QueueJob& job);

  const QueueState& state() const { return state_; }
  std::size_t starts() const { return starts_; }
  Result<WaitModel> fit(Seconds now) const;

 private:
  struct Event {
    Seconds date{};
    std::size_t number = 0;
    bool leaves = false;

    auto operator<=>(const Event&) const = default;
  };
  struct Kept {
    std::size_t number = 0;
    WaitFeatures features;
    double jobs = 1;
  };

  bool by_chance(double probability);
  void sample(const QueueJob& job, std::size_t number);

  QueueState state_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::vector<Kept> kept_;
  std::size_t starts_ = 0;
  std::mt19937 random_;
};

}  // namespace ecos::broker
