#include "ecos/broker/wait/backtest.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <unordered_map>

#include "ecos/broker/wait/replay.hpp"

namespace ecos::broker {
namespace {

/// The two baselines that remember something.
class WaitBaselines {
 public:
  void submit(const QueueJob& job) {
    if (job.start) coming_.emplace(*job.start, &job);
  }

  void advance(Seconds now) {
    for (auto next = coming_.begin(); next != coming_.end() && next->first < now; next = coming_.erase(next)) {
      const Seconds wait = next->first - next->second->submit;
      by_user_[next->second->user] = wait;
      recent_.push_back(wait);
      if (recent_.size() > 50) recent_.pop_front();
    }
  }

  Seconds recent_median() const {
    if (recent_.empty()) return {};
    std::vector<Seconds> waits(recent_.begin(), recent_.end());
    std::ranges::sort(waits);
    return (waits[(waits.size() - 1) / 2] + waits[waits.size() / 2]) / 2;
  }

  Seconds users_last(const std::string& user) const {
    const auto found = by_user_.find(user);
    return found == by_user_.end() ? recent_median() : found->second;
  }

 private:
  std::multimap<Seconds, const QueueJob*> coming_;
  std::deque<Seconds> recent_;
  std::unordered_map<std::string, Seconds> by_user_;
};

/// The number of the job at which to learn again. It does not depend on the log's length, so that a longer log
/// repeats a shorter one's predictions.
std::size_t next_fit_after(std::size_t number) { return number + std::max<std::size_t>(number / 32, 10); }

Result<std::vector<WaitPrediction>> predict_from_job(std::span<const QueueJob> jobs, std::size_t first) {
  std::vector<WaitPrediction> predictions;
  QueueReplay replay;
  WaitModel model;
  std::size_t next_fit = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const QueueJob& job = jobs[i];
    replay.advance(job.submit);
    if (i == next_fit) {
      next_fit = next_fit_after(i);
      if (next_fit > first) model = ECOS_TRY(replay.fit(job.submit));
    }
    if (i >= first) predictions.push_back(model.predict(replay.state().features(job, job.submit)));
    replay.submit(job);
  }
  return predictions;
}

}  // namespace

Result<Backtest> backtest(std::span<const QueueJob> jobs) {
  const std::size_t first = jobs.size() / 2;
  Backtest result;
  for (const QueueJob& job : jobs.subspan(first)) result.scored += job.start ? 1 : 0;
  if (result.scored == 0) return bad_input("no job of the later half has a known wait; use a log of jobs that started");
  result.predictions = ECOS_TRY(predict_from_job(jobs, first));

  const auto scored = static_cast<double>(result.scored);
  double covered = 0;
  WaitBaselines baselines;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const QueueJob& job = jobs[i];
    baselines.advance(job.submit);
    if (i >= first && job.start) {
      const Seconds wait = std::max(*job.start - job.submit, Seconds());
      const auto add = [wait, scored](WaitScore& score, Seconds predicted) {
        score.absolute_error += std::chrono::abs(predicted - wait) / scored;
        score.log_error += std::abs(log_wait(predicted) - log_wait(wait)) / scored;
      };
      add(result.predictor, result.predictions[i - first].median);
      add(result.always_zero, Seconds());
      add(result.recent_median, baselines.recent_median());
      add(result.users_last, baselines.users_last(job.user));
      if (wait <= result.predictions[i - first].p90) ++covered;
    }
    baselines.submit(job);
  }
  result.coverage = covered / scored;
  return result;
}

}  // namespace ecos::broker
