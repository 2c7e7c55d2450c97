#include "ecos/broker/wait/predictor.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "ecos/broker/wait/replay.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t fewest_starts_to_learn = 50;
/// Hardly any older job would stay in the replay's sample.
constexpr std::size_t most_jobs_to_replay = 150'000;
/// For so long after its last event, a history's unfinished jobs are taken for the present queue.
constexpr Seconds history_stays_fresh{3600};

class LearntWaits final : public WaitPredictor {
 public:
  explicit LearntWaits(Seconds now) : now_(now) {}

  Result<> learn(std::span<const QueueJob> jobs) {
    for (const QueueJob& job : jobs) replay_.submit(job);
    replay_.advance(now_ + Seconds(0.001));
    if (replay_.starts() < fewest_starts_to_learn) {
      return bad_input("the history has {} jobs that started, and predicting waits takes {}; import a longer one",
                       replay_.starts(), fewest_starts_to_learn);
    }
    model_ = ECOS_TRY(replay_.fit(now_));
    return {};
  }

  WaitPrediction predict(const QueueJob& job) const override {
    return model_.predict(replay_.state().features(job, now_));
  }

 private:
  Seconds now_;
  QueueReplay replay_;
  WaitModel model_;
};

QueueJob as_known_by(QueueJob job, Seconds now) {
  if (job.start > now) job.start.reset();
  if (job.end > now) job.end.reset();
  return job;
}

/// The latest jobs that were submitted by `now`, and older ones that may still be in the queue.
std::vector<QueueJob> recent_history(std::span<const QueueJob> history, Seconds now) {
  std::vector<const QueueJob*> known;
  for (const QueueJob& job : history) {
    if (job.submit > Seconds() && job.submit <= now) known.push_back(&job);
  }
  std::ranges::stable_sort(known, {}, &QueueJob::submit);
  std::vector<QueueJob> recent;
  for (std::size_t i = 0; i < known.size(); ++i) {
    const bool unfinished = !known[i]->end || known[i]->end > now;
    if (unfinished || known.size() - i <= most_jobs_to_replay) recent.push_back(as_known_by(*known[i], now));
  }
  return recent;
}

/// The live queue overrules what the history says of unfinished jobs. Those that it lacks were last seen when the
/// history was taken.
void join_live_queue(std::vector<QueueJob>& jobs, std::span<const QueueJob> queue, Seconds now) {
  Seconds taken{};
  for (const QueueJob& job : jobs) {
    taken = std::max({taken, job.submit, job.start.value_or(taken), job.end.value_or(taken)});
  }
  if (queue.empty() && now - taken <= history_stays_fresh) return;

  std::unordered_set<std::string_view> live;
  for (const QueueJob& job : queue) live.insert(job.id);
  std::erase_if(jobs, [&live](const QueueJob& job) { return !job.end && live.contains(job.id); });
  for (QueueJob& job : jobs) job.end = job.end.value_or(taken);
  for (const QueueJob& job : queue) {
    if (job.submit > now) continue;
    QueueJob& added = jobs.emplace_back(as_known_by(job, now));
    if (added.submit <= Seconds()) added.submit = added.start.value_or(now);
  }
  std::ranges::stable_sort(jobs, {}, &QueueJob::submit);
}

}  // namespace

Result<std::unique_ptr<WaitPredictor>> learn_waits(std::span<const QueueJob> history, std::span<const QueueJob> queue,
                                                   Seconds now) {
  std::vector<QueueJob> jobs = recent_history(history, now);
  join_live_queue(jobs, queue, now);
  auto predictor = std::make_unique<LearntWaits>(now);
  ECOS_TRY(predictor->learn(jobs));
  return predictor;
}

}  // namespace ecos::broker
