#include "ecos/base/time.hpp"
#include "ecos/ecosd/jobs/disclosure.hpp"
#include "ecos/ecosd/jobs/record_files.hpp"
#include "ecos/ecosd/jobs/saved_jobs.hpp"
#include "support.hpp"

namespace ecos {
namespace {

TEST(Wishes, CpuFreqWinsAndSaysSo) {
  const DaemonConfig config{.mode = Mode::control};
  const StepStart step{.cpu_freq = true, .flags = {JobMode::on}};
  const Wish wish = wish_of({}, &step, config);
  EXPECT_EQ(wish.hold, Reason::job_cpu_freq);
  EXPECT_THAT(wish.notes, testing::ElementsAre(testing::HasSubstr("--cpu-freq")));
}

TEST(Wishes, AJobsOptionBeatsAStepsEnvironment) {
  const StepStart step{.environment = {JobMode::on, 0.2}};
  const Wish wish = wish_of({.flags = {JobMode::off}}, &step, {});
  EXPECT_EQ(wish.mode, JobMode::off);
  EXPECT_EQ(wish.max_slowdown, 0.2);
}

TEST(Disclosure, GivesAUserOneExactFigureInARefresh) {
  Job job{.facts = {.uid = 1000}, .usage = {Seconds(20), {joules(2000)}}};
  Disclosure disclosure;
  job.shown = disclosure.disclose(job, {}, 1, Seconds(10), at_second(0));
  EXPECT_EQ(job.shown.total(), joules(2000));
  job.usage = {Seconds(25), {joules(9999)}};
  const Usage soon = disclosure.disclose(job, {}, 1, Seconds(10), at_second(5));
  EXPECT_EQ(soon.total(), joules(2500));
  EXPECT_TRUE(soon.coarse);
  EXPECT_EQ(disclosure.disclose(job, {}, 1, Seconds(10), at_second(10)).total(), joules(9999));
}

TEST(RecordFiles, MendATornLineAndRotateOnlyTheirOwn) {
  const TempTree tree({{"n1-2024-01.jsonl", ""}, {"n1-2026-11.jsonl", ""}, {"n2-2024-01.jsonl", ""}});
  const JobRecord record{.job = 1, .node = "n1", .end = parse_date("2027-01-10").value()};
  ASSERT_TRUE(append_record(tree.root(), record, 24));
  EXPECT_THAT(list_directory(tree.root()),
              testing::ElementsAre("n1-2026-11.jsonl", "n1-2027-01.jsonl", "n2-2024-01.jsonl"));
  tree.write("n1-2027-01.jsonl", "{\"torn");
  ASSERT_TRUE(append_record(tree.root(), record, 24));
  EXPECT_EQ(read_file(tree.path("n1-2027-01.jsonl"), 9999).value(), "{\"torn\n" + format_record(record));
}

TEST(RecordFiles, StayInsideTheFolder) {
  const TempTree tree({{"shared/x", ""}, {"elsewhere/x", ""}});
  std::filesystem::create_directory_symlink(tree.path("elsewhere"), tree.path("shared/.recent"));
  EXPECT_FALSE(post_recent(tree.path("shared"), {.job = 1, .node = "n1"}));
  std::filesystem::create_hard_link(tree.path("elsewhere/x"), tree.path("shared/n1-1970-01.jsonl"));
  EXPECT_FALSE(append_record(tree.path("shared"), {.job = 1, .node = "n1"}, 1));
  EXPECT_TRUE(append_record(tree.path("shared"), {.job = 1, .node = "../elsewhere/n1"}, 1));
  EXPECT_THAT(list_directory(tree.path("elsewhere")), testing::ElementsAre("x"));
}

TEST(SavedJobs, ReadsVersion1) {
  const auto saved = parse_saved_jobs(R"({"format": "ecos-jobs", "version": 1, "boot_id": "b", "jobs": [
      {"facts": {"job": 3}, "flags": {"ecos": "off"}, "cpus": "0-1", "usage": {"energy": [5, 1, null, null]}}]})");
  ASSERT_TRUE(saved) << error_of(saved);
  EXPECT_EQ(saved->jobs.at(0).flags.mode, JobMode::off);
  EXPECT_EQ(saved->jobs.at(0).usage.total(), joules(6));
}

TEST(Dates, AreReadInEveryUsualSpelling) {
  for (const char* text :
       {"2027-01-10T06:00:00Z", "2027-01-10 06:00", "2027-1-10T07:30:00.5+01:30", " 2027-01-10 6:00 UTC"}) {
    EXPECT_EQ(parse_date(text).map(format_date).value_or(text), "2027-01-10T06:00:00Z");
  }
  for (const char* text : {"10/01/2027", "2027-02-30", "2027-01-10T25:00", ""}) EXPECT_FALSE(parse_date(text)) << text;
}

}  // namespace
}  // namespace ecos
