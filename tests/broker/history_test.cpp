#include "ecos/broker/history/history.hpp"

#include "ecos/broker/history/schema.hpp"
#include "ecos/broker/history/writer.hpp"
#include "ecos/broker/ranking/knowledge.hpp"
#include "support.hpp"

namespace ecos::broker {
namespace {

struct SacctRead {
  std::vector<SacctJob> jobs;
  std::vector<std::string> complaints;

  explicit SacctRead(std::string_view text) {
    const TempTree tree(std::map<std::string, std::string>{{"log", std::string(text)}});
    const Result<> read = parse_sacct(
        *Dump::open(tree.path("log")).value(), [&](const SacctJob& job) { jobs.push_back(job); },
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

TEST(Sacct, LosesNoJobToItsText) {
  const SacctRead read("JobID|JobName|SubmitLine|NCPUS\n1|JobID|a|4\n2|b|sh -c x\n\n3 y\nz|4\n4|c|cut off\n5|d|e|4\n");
  ASSERT_EQ(read.jobs.size(), 3);
  EXPECT_EQ(std::tuple(read.jobs[0].name, read.jobs[1].queue.cores, read.jobs[2].name), std::tuple("JobID", 4, "d"));
  EXPECT_THAT(read.complaints, testing::ElementsAre(testing::HasSubstr("log:7: it has 3 of 4")));
}

TEST(Sacct, KeepsTheLineBreaksThatASpreadsheetHasQuoted) {
  const SacctRead read("JobID,NCPUS,JobName\n1,4,\"a\nb, c\nd\"\n2,4,\"never closed\n3,4,e\n");
  ASSERT_EQ(read.jobs.size(), 3);
  EXPECT_EQ(std::tuple(read.jobs[0].name, read.jobs[2].name), std::tuple("a\nb, c\nd", "e"));
  EXPECT_THAT(read.complaints, testing::IsEmpty());
}

TEST(Sacct, TakesTheDelimiterFromTheHeader) {
  for (const char* text :
       {"JobID^|^NodeList^|^NCPUS\n1^|^n[1,3]^|^4\n", "JobID\tNodeList\tNCPUS\n1\tn[1,3]\t4\n",
        ",JobID,NodeList,NCPUS\n0,1,\"n[1,3]\",4\n", "\"JobID\";\"NodeList\";\"NCPUS\"\r\"1\";\"n[1,3]\";\"4\"\r"}) {
    const SacctRead read(text);
    ASSERT_EQ(read.jobs.size(), 1) << text;
    EXPECT_EQ(std::tuple(read.jobs[0].node_list, read.jobs[0].queue.cores), std::tuple("n[1,3]", 4));
  }
  EXPECT_THAT(SacctRead("JobID,NodeList,JobName\n1,n[1,3],a\n").complaints,
              testing::ElementsAre(testing::HasSubstr("delimiter")));
}

TEST(Sacct, NoRowVanishesWithoutAWord) {
  EXPECT_THAT(SacctRead("7|a|b|c\nJobID|A|B|C\n1|||\n2|||\n1.0|||\n3.0|||\n").complaints,
              testing::ElementsAre(testing::HasSubstr("log:1: it stands above"),
                                   testing::HasSubstr("log:6: \"3.0\" is a step")));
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

/// Whether that has changed the history.
bool add_to_history(const std::string& path, const std::function<bool(HistoryWriter&)>& add) {
  const auto writer = HistoryWriter::open(path, HistoryWriter::Way::in_place).value();
  bool changed = false;
  EXPECT_TRUE(writer->transaction([&] {
    changed = add(*writer);
    return Result<>();
  }));
  return changed;
}

TEST(History, AMetersFaultDoesNotSetTheEstimate) {
  const TempTree tree;
  for (int id = 0; const double power : {300.0, 310.0, 290.0, 4e10, 9000.0, 2.0}) {
    const SacctJob job{.queue = {.id = std::to_string(++id), .cores = 8},
                       .name = "a",
                       .nodes = 1,
                       .elapsed = Seconds(100),
                       .energy = joules(power * 100)};
    add_to_history(tree.path("h.db"), [&](HistoryWriter& writer) { return writer.add(job, criteria::Scope::node); });
  }
  const auto runs = History::open(tree.path("h.db"))->runs_of("a").value();
  EXPECT_EQ(summarise_runs(runs, {{}, {"t", 10, 8}, 1, 8}).power.value().power, watts(300));
}

TEST(History, TakesEachJobOnceAndOnlyMovesItForward) {
  const TempTree tree;
  const std::string path = tree.path("new/h.db");
  const SacctJob waiting{{.id = "1", .submit = Seconds(5)}, "c"};
  SacctJob started = waiting;
  started.queue.start = Seconds(9);
  const auto add = [&](const SacctJob& job) {
    return add_to_history(path, [&](HistoryWriter& writer) { return writer.add(job, criteria::Scope::node); });
  };
  EXPECT_THAT((std::array{add(waiting), add(waiting), add(started), add(waiting), add(started)}),
              testing::ElementsAre(true, false, true, false, false));
  const History history = History::open(path).value();
  EXPECT_EQ(history.queue_of("c", Seconds(10)).value().at(0).start, Seconds(9));

  SacctJob named = waiting;
  named.queue.user = "u";
  EXPECT_TRUE(add(named));
  EXPECT_EQ(history.queue_of("c", Seconds(10)).value().at(0).user, "u");
  EXPECT_EQ(history.queue_of("c", Seconds(10)).value().at(0).start, Seconds(9));

  const auto writer = HistoryWriter::open(path, HistoryWriter::Way::in_place).value();
  EXPECT_FALSE(writer->transaction([&]() -> Result<> {
    const JobRecord record{.job = 1, .tag = "t"};
    writer->add(record, format_record(record));
    return fail("half way");
  }));
  EXPECT_THAT(history.runs_of("t").value(), testing::IsEmpty());
}

TEST(History, RefusesALaterVersionAndOtherFiles) {
  const TempTree tree({{"text", std::string(999, 'x')}, {"empty", ""}});
  open_history_file(tree.path("h.db")).value()->exec("PRAGMA user_version = 2");
  EXPECT_THAT(error_of(History::open(tree.path("h.db"))), testing::HasSubstr("newer"));
  EXPECT_THAT(error_of(History::open(tree.path("text"))), testing::HasSubstr("not a database"));
}

TEST(History, ScalesRecordsToABusyNode) {
  const History history = History::open("/nonexistent").value();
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
  const criteria::Site site;
  const criteria::NodeType type{"t", 10, 8};
  const std::vector<PastRun> runs = history.runs_of("'; --", {half, failed, half}).value();
  const criteria::Recorded recorded = summarise_runs(runs, {site, type, 1, 8});
  EXPECT_EQ(recorded.power, (criteria::BusyPower{watts(100), criteria::Scope::package, std::nullopt, 1}));
  EXPECT_EQ(recorded.run, Seconds(100));
  EXPECT_EQ(summarise_runs(runs, {site, type, 4, 32}).run, std::nullopt);
}

}  // namespace
}  // namespace ecos::broker
