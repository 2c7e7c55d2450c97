#include <algorithm>
#include <cmath>
#include <random>

#include "ecos/broker/wait/backtest.hpp"
#include "ecos/broker/wait/forest.hpp"
#include "ecos/broker/wait/queue_log.hpp"
#include "support.hpp"

namespace ecos::broker {
namespace {

constexpr Seconds queue_opens{1.7e9};

/// A partition that starts jobs at once, and one that runs them one by one for ten minutes each, with a queue that
/// builds up in bursts.
std::vector<QueueJob> two_partition_log(std::size_t count, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<QueueJob> jobs;
  Seconds now = queue_opens;
  Seconds free = now;
  for (std::size_t i = 0; i < count; ++i) {
    now += Seconds(random() % 12 == 0 ? 4500 : 1 + random() % 60);
    const bool narrow = random() % 2 == 0;
    const Seconds start = narrow ? std::max(now, free) : now;
    if (narrow) free = start + Seconds(600);
    jobs.push_back({std::to_string(i), fmt::format("u{}", random() % 4), narrow ? "narrow" : "wide", 8, Seconds(900),
                    now, start, start + Seconds(600)});
  }
  return jobs;
}

QueueJob request_to(const std::string& partition) {
  return {.user = "u0", .partition = partition, .cores = 8, .limit = Seconds(900)};
}

/// One job that runs in the narrow partition, and others behind it.
std::vector<QueueJob> live_line(int waiting, Seconds now) {
  std::vector<QueueJob> queue;
  for (int i = 0; i <= waiting; ++i) {
    queue.push_back({fmt::format("live{}", i), "u1", "narrow", 8, Seconds(900), now - Seconds(30 * (waiting - i + 1))});
  }
  queue.front().start = queue.front().submit;
  return queue;
}

Seconds median_wait_in(const std::string& partition, std::span<const QueueJob> history, std::span<const QueueJob> queue,
                       Seconds now) {
  return learn_waits(history, queue, now).value()->predict(request_to(partition)).median;
}

/// Gives other starts and ends to all that had not happened before `now`.
void rewrite_future(std::vector<QueueJob>& jobs, Seconds now) {
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    QueueJob& job = jobs[i];
    if (job.start >= now) job.start = *job.start + Seconds(50'000);
    if (job.end >= now) job.end = *job.end + Seconds(90'000);
    if (job.start >= now && i % 3 == 0) job.start.reset();
    if (job.end >= now && i % 5 == 0) job.end.reset();
  }
}

TEST(Backtest, ChangingTheFutureChangesNoEarlierPrediction) {
  const std::vector<QueueJob> jobs = two_partition_log(160);
  const Backtest original = backtest(jobs).value();
  for (const std::size_t last : {85U, 112U, 140U}) {
    std::vector<QueueJob> changed = jobs;
    rewrite_future(changed, jobs[last].submit);
    for (QueueJob& job : std::span(changed).subspan(last + 1)) job.cores = 999;
    const Backtest other = backtest(changed).value();
    for (std::size_t i = 0; i <= last - 80; ++i) {
      ASSERT_EQ(other.predictions[i].median, original.predictions[i].median) << last << ' ' << i;
      ASSERT_EQ(other.predictions[i].p90, original.predictions[i].p90) << last << ' ' << i;
    }
    EXPECT_NE(other.predictions.back().median, original.predictions.back().median);
  }
}

TEST(Backtest, ALongerLogRepeatsTheShorterOnesPredictions) {
  const std::vector<QueueJob> jobs = two_partition_log(160);
  const Backtest longer = backtest(jobs).value();
  const Backtest shorter = backtest(std::span(jobs).first(120)).value();
  for (std::size_t i = 80; i < 120; ++i) {
    ASSERT_EQ(longer.predictions[i - 80].median, shorter.predictions[i - 60].median) << i;
    ASSERT_EQ(longer.predictions[i - 80].p90, shorter.predictions[i - 60].p90) << i;
  }
}

TEST(Backtest, BaselinesKnowOnlyJobsThatHaveStarted) {
  const auto job = [](const char* user, double submit, double wait) {
    return QueueJob{.user = user, .submit = Seconds(submit), .start = Seconds(submit + wait)};
  };
  std::vector<QueueJob> jobs = {job("a", 0, 10),    job("a", 1, 9000), job("b", 2, 30),
                                job("a", 100, 540), job("b", 101, 0),  job("b", 102, 0)};
  jobs.back().start.reset();
  const Backtest result = backtest(jobs).value();
  EXPECT_EQ(result.predictions.size(), 3U);
  EXPECT_EQ(result.scored, 2U);
  EXPECT_DOUBLE_EQ(result.always_zero.absolute_error.count(), 270);
  EXPECT_DOUBLE_EQ(result.always_zero.log_error, 0.5);
  EXPECT_DOUBLE_EQ(result.recent_median.absolute_error.count(), (520 + 20) / 2.0);
  EXPECT_DOUBLE_EQ(result.users_last.absolute_error.count(), (530 + 30) / 2.0);
}

TEST(Backtest, CopesWithLogsThatTeachNothing) {
  const QueueJob same{.submit = queue_opens, .start = queue_opens};
  for (const std::size_t count : {1U, 2U, 100U}) {
    const Backtest result = backtest(std::vector(count, same)).value();
    EXPECT_LT(result.predictor.absolute_error, Seconds(1));
    EXPECT_EQ(result.coverage, 1);
  }
  EXPECT_THAT(error_of(backtest({})), testing::HasSubstr("no job of the later half"));
}

TEST(LearnWaits, FollowsThePartitionAndTheLiveQueue) {
  const std::vector<QueueJob> history = two_partition_log(1500);
  const Seconds now = history.back().submit + Seconds(40'000);
  EXPECT_LT(median_wait_in("narrow", history, {}, now), Seconds(200));

  const auto busy = learn_waits(history, live_line(8, now), now).value();
  const WaitPrediction behind = busy->predict(request_to("narrow"));
  EXPECT_NEAR(std::log2(behind.median / Seconds(9 * 600 - 270)), 0, 1);
  EXPECT_GT(behind.p90, behind.median);
  EXPECT_LT(busy->predict(request_to("wide")).median, Seconds(60));
  EXPECT_GE(busy->predict({.user = "new", .partition = "new", .cores = 1LL << 60}).median, Seconds());
}

TEST(LearnWaits, IgnoresWhatHappensAfterNow) {
  std::vector<QueueJob> history = two_partition_log(400);
  const Seconds now = history[300].submit + Seconds(0.5);
  const Seconds before = median_wait_in("narrow", history, {}, now);
  rewrite_future(history, now);
  history.resize(301);
  EXPECT_EQ(median_wait_in("narrow", history, {}, now), before);
}

TEST(LearnWaits, CountsAJobOfBothHistoryAndQueueOnce) {
  std::vector<QueueJob> history = two_partition_log(400);
  const Seconds now = history.back().submit + Seconds(40'000);
  const std::vector<QueueJob> queue = live_line(4, now);
  const Seconds once = median_wait_in("narrow", history, queue, now);
  history.insert(history.end(), queue.begin(), queue.end());
  EXPECT_EQ(median_wait_in("narrow", history, queue, now), once);
  EXPECT_EQ(median_wait_in("narrow", history, {}, now), once);
}

TEST(LearnWaits, DoesNotTakeAnOldHistorysUnfinishedJobsForTheQueue) {
  std::vector<QueueJob> history = two_partition_log(1000);
  const Seconds taken = history.back().submit + Seconds(40'000);
  for (const QueueJob& job : live_line(8, taken)) history.push_back(job);
  EXPECT_LT(median_wait_in("narrow", history, {}, taken + Seconds(1e6)), Seconds(300));
}

TEST(LearnWaits, RefusesAShortHistory) {
  EXPECT_THAT(error_of(learn_waits(two_partition_log(20), {}, 2 * queue_opens)), testing::HasSubstr("has 20 jobs"));
  EXPECT_FALSE(learn_waits({}, {}, queue_opens));
}

TEST(Forest, FindsTheMedianAndHeedsLowerBounds) {
  const std::vector<std::vector<float>> rows = {{0}, {1}, {std::numeric_limits<float>::quiet_NaN()}};
  std::vector<ForestExample> examples;
  for (int i = 0; i < 500; ++i) {
    examples.push_back({rows[0], i % 5 == 0 ? 50.0 : 1.0});
    examples.push_back({rows[1], i % 5 == 0 ? 2.0 : 0.5, i % 5 != 0});
    examples.push_back({rows[2], -1});
  }
  const Forest forest = Forest::grow(examples, 0).value();
  EXPECT_NEAR(forest.predict(rows[0]), 1, 0.05);
  EXPECT_NEAR(forest.predict(rows[1]), 2, 0.05);
  EXPECT_NEAR(forest.predict(rows[2]), -1, 0.05);
}

TEST(QueueLog, ReadsSwfWithItsUnknowns) {
  const TempTree tree(std::map<std::string, std::string>{{"log",
                                                          "\xEF\xBB\xBF; UnixStartTime: 1000\r\n\r\n"
                                                          " 7 20 5 60 16 -1 -1 12 300 -1 1 3 1 -1 2 4 -1 -1\r\n"
                                                          "8 10 30 -1 -1 -1 -1 4 -1 -1 5 3 1 -1 2 4 -1 -1\r\n"
                                                          "9 30 soon 1 2 -1 -1 2 300 -1 1 3 1 -1 2 4 -1 -1\r\n"
                                                          "10 40 -1 9 2 -1 -1 -1 300 -1 1 3 1 -1 2 4 -1 -1\r\n"
                                                          "11 50"}});
  std::vector<std::string> complaints;
  const auto jobs =
      read_queue_log(tree.path("log"), [&](const std::string& text) { complaints.push_back(text); }).value();
  EXPECT_THAT(complaints,
              testing::ElementsAre(testing::HasSubstr("log:5: field 3"), testing::HasSubstr("log:7: 2 fields")));
  ASSERT_EQ(jobs.size(), 3U);
  EXPECT_EQ(jobs[0].id, "8");
  EXPECT_FALSE(jobs[0].start);
  EXPECT_EQ(jobs[0].end, Seconds(1040));
  EXPECT_EQ(jobs[0].limit, Seconds());
  EXPECT_EQ(jobs[1].cores, 12);
  EXPECT_EQ(jobs[1].start, Seconds(1025));
  EXPECT_EQ(jobs[1].end, Seconds(1085));
  EXPECT_EQ(jobs[2].cores, 2);
  EXPECT_FALSE(jobs[2].start);
}

}  // namespace
}  // namespace ecos::broker
