#include "ecos/ecosd/books/ranks.hpp"

#include "ecos/ecosd/records/saved_jobs.hpp"
#include "ecos/protocol/jobs/job_summary.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"
#include "support.hpp"

namespace ecos {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Optional;

auto about(double value) { return Optional(DoubleNear(value, 1e-5)); }

struct RankAt {
  double flops = 0;
  std::optional<double> waiting;
  Measure measure = Measure::flops;
};

void run_for(int seconds, const std::vector<RankAt>& threads, Ranks& ranks) {
  Sample sample{.elapsed = Seconds(1)};
  for (const RankAt& thread : threads) sample.threads.push_back({.flops = thread.flops});
  for (int second = 0; second < seconds; ++second) {
    for (Cpu cpu = 0; cpu < threads.size(); ++cpu) ranks.add(cpu, sample, {threads[cpu].measure, threads[cpu].waiting});
  }
}

ProgressSums sums_of(int seconds, const std::vector<RankAt>& threads) {
  Ranks ranks;
  run_for(seconds, threads, ranks);
  return ranks.sums();
}

/// As another node or a later report reads it.
JobRecord record_of(const std::string& node, const ProgressSums& sums, std::string type = "x") {
  JobRecord record{.job = 1, .node = node, .node_type = std::move(type), .active_s = sums.running};
  record.set_progress(sums);
  return parse_record(format_record(record)).value();
}

ProgressFigures combined(const std::vector<JobRecord>& records) {
  RecordSum sum;
  for (const JobRecord& record : records) sum.add(record);
  return sum.progress();
}

constexpr RankAt idle_cpu{.measure = Measure::none};
constexpr RankAt integer_rank{.flops = 3, .measure = Measure::instructions};

TEST(Ranks, AreComparedByTheirWorkingTimeWhereWaitingIsKnown) {
  const ProgressFigures figures = sums_of(10, {{100, 0.2}, {100, 0.6}, idle_cpu}).figures();
  EXPECT_THAT(figures.estimated_waiting, about(0.4));
  EXPECT_THAT(figures.imbalance, about(0.25));
  EXPECT_EQ(figures.describe(),
            "progress in flops; waiting an estimated 40% of the time; imbalance 25% (by estimated waiting)");
}

TEST(Ranks, AreComparedByFlopsWhileOnesWaitingIsUnknown) {
  const ProgressFigures figures = sums_of(10, {{100}, {50, 0.5}, {30, 0.7}}).figures();
  EXPECT_THAT(figures.estimated_waiting, about(0.6));
  EXPECT_THAT(figures.imbalance, about(0.4));
  EXPECT_EQ(figures.imbalance_basis, "flops");
}

TEST(Ranks, LeaveTheUnknownUnknown) {
  EXPECT_EQ(sums_of(10, {integer_rank, integer_rank}).figures().describe(),
            "progress in instructions; waiting unknown; imbalance unknown");
  const JobRecord idle = record_of("n1", sums_of(10, {idle_cpu}));
  EXPECT_FALSE(idle.progress_measure || idle.flops_share || idle.estimated_waiting || idle.imbalance || idle.flops_max);
}

TEST(Ranks, DoNotIncludeAHelperThatRanBriefly) {
  Ranks ranks;
  run_for(1, {{100}, {100}, integer_rank}, ranks);
  run_for(99, {{100}, {100}, idle_cpu}, ranks);
  EXPECT_THAT(ranks.sums().figures().imbalance, about(0));
  EXPECT_EQ(ranks.sums().figures().progress_measure, "flops");
}

TEST(Ranks, OfDifferentStepsAreNotCompared) {
  ProgressSums job = sums_of(20, {integer_rank});
  job.add_later(sums_of(10, {{500, 0}}));
  job.add_later(sums_of(10, {{100, 0}, {100, 0}}));
  EXPECT_THAT(job.figures().imbalance, about(0));
  EXPECT_EQ(job.figures().describe_measure(), "flops 60%, instructions 40%");
}

TEST(Ranks, AreComparedAcrossNodes) {
  const JobRecord heavy = record_of("n1", sums_of(10, {{100, 0}, {100, 0}}));
  const JobRecord light = record_of("n2", sums_of(10, {{50, 0.5}, {50, 0.5}}));
  EXPECT_THAT(light.imbalance, about(0));
  EXPECT_THAT(combined({heavy, light}).imbalance, about(0.25));
  EXPECT_THAT(combined({heavy, light}).estimated_waiting, about(0.25));

  const std::array records{heavy, light};
  EXPECT_THAT(job_summary(1, records, 2, "", ReportFormat::summary), HasSubstr("25% of the time; imbalance 25%"));
  EXPECT_THAT(job_summary(1, records, 2, "", ReportFormat::json), HasSubstr(R"("estimated_waiting":0.25)"));

  const ProgressFigures half_known = combined({record_of("n1", sums_of(10, {{100}, {100}})), light});
  EXPECT_THAT(half_known.imbalance, about(0.25));
  EXPECT_EQ(half_known.imbalance_basis, "flops");
  EXPECT_THAT(combined({{.job = 1, .node_type = "x", .active_s = Seconds(99)}, light}).flops_share, about(1))
      << "a node of an earlier release does not hide the others";
}

TEST(Ranks, OnUnlikeCpusAreNotComparedByFlops) {
  EXPECT_THAT(combined({record_of("n1", sums_of(10, {{800}, {800}}), "amd"),
                        record_of("n2", sums_of(10, {{100}, {100}}), "intel")})
                  .imbalance,
              about(0));
}

TEST(Ranks, SumsOutliveTheDaemon) {
  const Job job{.facts = {.job = 1}, .usage = {.progress = sums_of(10, {{100, 0.2}, {100, 0.6}})}};
  const SavedJobs saved = parse_saved_jobs(format_saved_jobs({.jobs = {job}})).value();
  EXPECT_EQ(record_of("n1", saved.jobs.at(0).usage.progress), record_of("n1", job.usage.progress));
}

}  // namespace
}  // namespace ecos
