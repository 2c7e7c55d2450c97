#include <algorithm>
#include <numeric>

#include "ecos/ecosctl/report/groups.hpp"
#include "ecos/ecosctl/report/slurm_database.hpp"
#include "ecos/output/table.hpp"
#include "support.hpp"

namespace ecos::ctl {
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

/// "SECONDS s on NODES" for each job, which must not depend on the order of the records.
std::vector<std::string> jobs_in(const std::vector<JobRecord>& records) {
  std::vector<std::size_t> order(records.size());
  std::iota(order.begin(), order.end(), 0);
  std::optional<std::vector<std::string>> first;
  do {
    Grouper by_job(Grouping::job, false, false);
    Grouper by_user(Grouping::user, false, false);
    for (const std::size_t i : order) {
      by_job.add(records[i]);
      by_user.add(records[i]);
    }
    std::vector<std::string> jobs;
    for (const Group& job : by_job.take_rows())
      jobs.push_back(fmt::format("{} s on {}{}", job.elapsed.count(), job.nodes, job.missing > 0 ? ", partly" : ""));
    EXPECT_EQ(by_user.take_rows().at(0).jobs, jobs.size());
    EXPECT_EQ(jobs, first.value_or(jobs));
    first = jobs;
  } while (std::ranges::next_permutation(order).found);
  return *first;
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
}  // namespace ecos::ctl
