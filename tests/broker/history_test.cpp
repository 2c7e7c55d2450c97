#include "ecos/broker/history/history.hpp"

#include "ecos/broker/ranking/knowledge.hpp"
#include "support.hpp"

namespace ecos::broker {
namespace {

struct SacctRead {
  std::vector<SacctJob> jobs;
  std::vector<std::string> complaints;

  explicit SacctRead(std::string_view text) {
    const Result<> read = parse_sacct(
        text, "log", [&](const SacctJob& job) { jobs.push_back(job); },
        [&](const std::string& line) { complaints.push_back(line); });
    if (!read) complaints.push_back(read.error().message);
  }
};

TEST(Sacct, PutsBarsBackIntoNamesAndSkipsBadLines) {
  const SacctRead read(
      "\xEF\xBB\xBFJobID|JobName|Submit|Start|End|State|NCPUS|Timelimit|ConsumedEnergyRaw\r\n"
      "1|a|b|2027-01-01T00:00:00|2027-01-01T00:01:00|2027-01-01T00:02:00|CANCELLED by 7|2K|1-00:00:00|900\r\n"
      "1.batch|batch|2027-01-01T00:01:00|2027-01-01T00:01:00|2027-01-01T00:02:00|CANCELLED|1||400\r\n"
      "2|c|yesterday|None|Unknown|PENDING|1|10:00|\r\n"
      "3|d|2027-01-01T00:00:00|Unknown|Unknown|PENDING|1|UNLIMITED|18446744073709551614\r\n");
  ASSERT_EQ(read.jobs.size(), 2);
  EXPECT_EQ(std::tuple(read.jobs[0].name, read.jobs[0].state, read.jobs[0].queue.cores),
            std::tuple("a|b", "CANCELLED", 2048));
  EXPECT_EQ(read.jobs[0].energy, joules(900));
  EXPECT_EQ(read.jobs[0].queue.limit, Seconds(86400));
  EXPECT_EQ(read.jobs[1].energy, std::nullopt);
  EXPECT_THAT(read.complaints, testing::ElementsAre(testing::HasSubstr("log:4: submit")));
}

TEST(Sacct, FindsBarsInTheNameAndTheCommandLine) {
  const SacctRead read("JobID|JobName|NCPUS|Submit|SubmitLine|User\n1|a|b|4|2027-01-01T00:00:00|sbatch -J a|b|u\n");
  ASSERT_EQ(read.jobs.size(), 1);
  EXPECT_EQ(read.jobs[0].name + read.jobs[0].queue.user, "a|bu");
}

TEST(Sacct, SumsTheStepsOfAJobWithoutATotal) {
  const SacctRead read(
      "a heading\n"
      "JobID    NNodes ElapsedRaw ConsumedEnergyRaw\n"
      "-------- ------ ---------- -----------------\n"
      "9             2        100\n"
      "9.ext+        2        100               999\n"
      "9.0           2         30               300\n"
      "9.1           2         40               500\n");
  ASSERT_EQ(read.jobs.size(), 1);
  EXPECT_EQ(read.jobs[0].energy, joules(800));
  EXPECT_EQ(read.jobs[0].elapsed, Seconds(70));
}

TEST(Sacct, ReadsOldAndNewJson) {
  const SacctRead read(R"({"jobs": [{"job_id": 1, "state": {"current": "COMPLETED"}, "time": {"limit": 2}}, {},
      {"job_id": 2, "state": {"current": ["FAILED"]}, "time": {"limit": {"set": true, "number": 2}},
       "tres": {"allocated": [{"type": "energy", "count": -2}]}}]})");
  ASSERT_EQ(read.jobs.size(), 2);
  EXPECT_EQ(read.jobs[0].queue.limit, read.jobs[1].queue.limit);
  EXPECT_EQ(std::pair(read.jobs[1].state, read.jobs[1].energy.has_value()), std::pair(std::string("FAILED"), false));
  EXPECT_EQ(read.complaints.size(), 1);
  EXPECT_THAT(SacctRead("a,b\n1,2\n").complaints, testing::ElementsAre(testing::HasSubstr("JobID")));
}

TEST(History, TakesEachJobOnceAndOnlyMovesItForward) {
  const TempTree tree;
  const History history = History::open(tree.path("new/h.db"), true).value();
  const SacctJob waiting{{.id = "1", .submit = Seconds(5)}, "c"};
  SacctJob started = waiting;
  started.queue.start = Seconds(9);
  const auto add = [&](const SacctJob& job) { return history.add(job, criteria::Scope::node).value(); };
  EXPECT_THAT((std::array{add(waiting), add(waiting), add(started), add(waiting), add(started)}),
              testing::ElementsAre(true, false, true, false, false));
  EXPECT_EQ(history.queue_of("c", Seconds(10)).value().at(0).start, Seconds(9));

  SacctJob named = waiting;
  named.queue.user = "u";
  EXPECT_TRUE(add(named));
  EXPECT_EQ(history.queue_of("c", Seconds(10)).value().at(0).user, "u");
  EXPECT_EQ(history.queue_of("c", Seconds(10)).value().at(0).start, Seconds(9));

  EXPECT_FALSE(history.transaction([&]() -> Result<> {
    ECOS_TRY(history.add(JobRecord{.job = 1, .tag = "t"}));
    return fail("half way");
  }));
  EXPECT_THAT(history.runs_of("t").value(), testing::IsEmpty());
}

TEST(History, RefusesALaterVersionAndOtherFiles) {
  const TempTree tree({{"text", std::string(999, 'x')}, {"empty", ""}});
  ASSERT_TRUE(History::open(tree.path("h.db"), true));
  ASSERT_TRUE(Sqlite::open(tree.path("h.db"), false)->run("PRAGMA user_version = 2"));
  EXPECT_THAT(error_of(History::open(tree.path("h.db"), false)), testing::HasSubstr("newer"));
  EXPECT_THAT(error_of(History::open(tree.path("text"), true)), testing::HasSubstr("not a database"));
}

TEST(History, ScalesRecordsToABusyNode) {
  const History history = History::open("/nonexistent", false).value();
  // Half of each of two nodes, of which only one has a record; and a failed run, which says nothing of the time.
  const JobRecord half{.job = 1,
                       .tag = "'; --",
                       .nodes = 2,
                       .node_cores = 8,
                       .cores = 4,
                       .end = Seconds(100),
                       .exit_status = 0,
                       .energy_j = joules(5000),
                       .scope = "package"};
  JobRecord failed = half;
  failed.job = 2;
  failed.end = Seconds(1);
  failed.exit_status = 1;
  ASSERT_TRUE(history.add(half) && history.add(failed));
  const criteria::Site site;
  const criteria::NodeType type{"t", 10, 8};
  const std::vector<PastRun> runs = history.runs_of("'; --").value();
  const criteria::Recorded recorded = summarise_runs(runs, {site, type, 1, 8});
  EXPECT_EQ(recorded.power, (criteria::BusyPower{watts(100), criteria::Scope::package, std::nullopt, 1}));
  EXPECT_EQ(recorded.run, Seconds(100));
  EXPECT_EQ(summarise_runs(runs, {site, type, 4, 32}).run, std::nullopt);
}

}  // namespace
}  // namespace ecos::broker
