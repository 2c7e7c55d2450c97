#include "ecos/broker/wait/replay.hpp"

#include <algorithm>
#include <cmath>

namespace ecos::broker {
namespace {

constexpr std::size_t most_wait_examples = 10'000;

/// When a job that started counts as ended even without a record of it, as after a crash of the controller.
Seconds presumed_end(Seconds start, Seconds limit) {
  constexpr Seconds day{24 * 3600};
  return start + (limit > Seconds() ? 2 * limit + day : 30 * day);
}

}  // namespace

void QueueReplay::advance(Seconds now) {
  for (; !events_.empty() && events_.top().date < now; events_.pop()) {
    const Event& event = events_.top();
    if (event.leaves) {
      state_.leave(event.number, event.date);
    } else {
      state_.start(event.number, event.date);
      ++starts_;
    }
  }
}

bool QueueReplay::by_chance(double probability) {
  return static_cast<double>(random_()) <= probability * std::mt19937::max();
}

void QueueReplay::sample(const QueueJob& job, std::size_t number) {
  // The thousands of jobs of an array teach little more than a few of them, and would push all else out.
  const double jobs = std::max(1.0, std::pow(static_cast<double>(state_.burst_before(job)) / 4, 0.6));
  if (!by_chance(1 / jobs)) return;
  // Thinning all alike, again and again, leaves more of the recent than of the old.
  if (kept_.size() >= most_wait_examples) std::erase_if(kept_, [this](const Kept&) { return by_chance(0.05); });
  kept_.push_back({number, state_.features(job, job.submit), jobs});
}

void QueueReplay::submit(const QueueJob& job) {
  advance(job.submit);
  const std::size_t number = state_.size();
  sample(job, number);
  state_.submit(job);
  if (job.start) {
    const Seconds start = std::max(*job.start, job.submit);
    const Seconds latest = presumed_end(start, job.limit);
    events_.push({start, number, false});
    events_.push({std::clamp(job.end.value_or(latest), start, latest), number, true});
  } else if (job.end) {
    events_.push({std::max(*job.end, job.submit), number, true});
  }
}

Result<WaitModel> QueueReplay::fit(Seconds now) const {
  std::vector<WaitExample> examples;
  for (const Kept& each : kept_) {
    const Seconds wait = state_.waited(each.number, now);
    const bool started = state_.has_started(each.number);
    if (started || wait > Seconds()) examples.push_back({&each.features, wait, !started, each.jobs});
  }
  return WaitModel::fit(examples);
}

}  // namespace ecos::broker
