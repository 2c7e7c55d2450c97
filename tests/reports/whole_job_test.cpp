#include "ecos/reports/records/whole_job.hpp"

#include <algorithm>

#include "ecos/output/table.hpp"
#include "ecos/reports/slurm/slurm_database.hpp"
#include "support.hpp"

namespace ecos::reports {
namespace {

constexpr double day = 86400;

JobRecord run_of(std::int64_t restart, const std::string& node, double start, double length, std::int64_t nodes = 1) {
  return {.job = 8,
          .restart = restart,
          .nodes = nodes,
          .node = node,
          .start = Seconds(start),
          .end = Seconds(start + length),
          .energy_j = joules(1)};
}

/// "SECONDS s on NODES" for each job.
std::vector<std::string> jobs_in(std::vector<JobRecord> records) {
  std::vector<std::string> jobs;
  split_into_jobs(records, false, [&](const WholeJob& job) {
    jobs.push_back(fmt::format("{} s on {}{}", job.elapsed.count(), job.nodes, job.missing > 0 ? ", partly" : ""));
  });
  return jobs;
}

TEST(Report, ARequeuedJobRanOnlyDuringItsStarts) {
  EXPECT_THAT(jobs_in({run_of(0, "a", 0, 100), run_of(1, "b", day, 100)}), testing::ElementsAre("200 s on 1"));
}

TEST(Report, AnIdThatComesRoundAgainIsAnotherJob) {
  EXPECT_THAT(jobs_in({run_of(0, "a", 0, 100), run_of(1, "a", 200, 100), run_of(0, "b", 900, 50)}),
              testing::ElementsAre("200 s on 1", "50 s on 1"));
  EXPECT_THAT(jobs_in({run_of(0, "a", 0, 9, 2), run_of(0, "b", 0, 9, 2), run_of(0, "c", 60, 5, 2)}),
              testing::ElementsAre("9 s on 2", "5 s on 2, partly"));
}

TEST(Report, NodesWithStepsAtDifferentTimesAreOneJob) {
  EXPECT_THAT(jobs_in({run_of(0, "a", 0, 30 * day, 3), run_of(0, "b", 0, 9, 3), run_of(0, "c", 20 * day, 9, 3)}),
              testing::ElementsAre("2592000 s on 3"));
  EXPECT_THAT(jobs_in({run_of(0, "a", 0, 10, 2), run_of(0, "b", 50, 10, 2)}), testing::ElementsAre("60 s on 2"));
}

TEST(Report, ALongCellWidensOnlyItsOwnRow) {
  Table table({"NAME", "TIME"});
  table.add({std::string(300, 'x'), "1"});
  table.add({"short", "2"});
  EXPECT_THAT(table.to_string(), testing::EndsWith("\nshort  2\n"));
  EXPECT_EQ(shortened("ääää", 3), "ää…");
  EXPECT_EQ(shortened("äää", 3), "äää");
}

TEST(AdminComment, KeepsWhatTheSiteHasThere) {
  for (const auto& [before, after] :
       std::map<std::string, std::string>{{"", "ecos_energy_j=7"},
                                          {"Grant A", "Grant A ecos_energy_j=7"},
                                          {"a ecos_energy_j=120 b", "a ecos_energy_j=7 b"},
                                          {"{}", R"({"ecos_energy_j":7})"},
                                          {R"({"B": {"c": 1}} )", R"({"B": {"c": 1},"ecos_energy_j":7} )"},
                                          {R"({"ecos_energy_j": 120, "a": 1})", R"({"ecos_energy_j":7, "a": 1})"}}) {
    EXPECT_EQ(with_energy(before, 7), after);
    EXPECT_EQ(with_energy(after, 7), after);
  }
}

}  // namespace
}  // namespace ecos::reports
