#include "ecos/base/time.hpp"
#include "ecos/ecosd/jobs/placement.hpp"
#include "ecos/ecosd/jobs/processes.hpp"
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

TEST(Placement, ACpusetOfTheWholeJobSaysNothingAboutTheStep) {
  const Topology topology = Topology::uniform(1, 8, 1);
  const auto cpus_with = [&](const CpuSet& cpuset) {
    Job job;
    return adopt_step(job, {.job_cores = {2, 3, 4, 5}, .step_cores = {2, 3}, .cpuset = cpuset}, topology).cpus;
  };
  EXPECT_EQ(cpus_with({2, 3, 4, 5}), CpuSet({2, 3}));
  EXPECT_EQ(cpus_with(topology.cpus()), CpuSet({2, 3}));
  EXPECT_EQ(cpus_with({6, 7}), CpuSet({6, 7}));
}

TEST(Placement, AStepCannotChangeWhatTheControllerSaid) {
  Job job{.facts = {.account = "physics"}, .confirmed = true};
  adopt_step(job, {.facts = {.account = "boss"}, .whole_job = true}, Topology::uniform(1, 2, 1));
  EXPECT_EQ(job.facts.account, "physics");
}

TEST(Suspension, ShowsInAFrozenCgroupOrInAllProcesses) {
  const auto suspended = [](std::map<std::string, std::string> files) {
    files.insert({{"proc/5/task/5/children", "6 "}, {"proc/6/task/6/children", "7 "}, {"proc/6/stat", "6 (a) T) S 5"}});
    const TempTree tree(files);
    return looks_suspended({.steps = {{{.pid = 5}}}}, tree.root());
  };
  EXPECT_FALSE(suspended({}));
  EXPECT_FALSE(suspended({{"proc/6/stat", "6 (a) T 5"}, {"proc/7/stat", "7 (b) R 6"}}));
  EXPECT_TRUE(suspended({{"proc/6/stat", "6 (a) T 5"}, {"proc/7/stat", "7 (b) T 6"}}));
  EXPECT_TRUE(
      suspended({{"proc/6/cgroup", "0::/a/b\n"}, {"sys/fs/cgroup/a/b/cgroup.events", "populated 1\nfrozen 1\n"}}));
  EXPECT_FALSE(suspended({{"proc/6/cgroup", "0::/a\n"}, {"sys/fs/cgroup/a/cgroup.events", "populated 1\nfrozen 0\n"}}));
  EXPECT_TRUE(suspended({{"proc/6/cgroup", "7:freezer:/a\n"}, {"sys/fs/cgroup/freezer/a/freezer.state", "FROZEN\n"}}));
}

TEST(Dates, AreReadInEveryUsualSpelling) {
  for (const char* text :
       {"2027-01-10T06:00:00Z", "2027-01-10 06:00", "2027-1-10T07:30:00.5+01:30", " 2027-01-10 6:00 UTC",
        "2027-01-10 07:00:00 +0100", "2027-01-10T04:00-02", "2027-01-10t06:00:00,25z"}) {
    EXPECT_EQ(parse_date(text).map(format_date).value_or(text), "2027-01-10T06:00:00Z");
  }
  EXPECT_EQ(parse_date("2027-01-09 24:00").value(), parse_date("2027-01-10").value());
  for (const char* text :
       {"10/01/2027", "27-01-10", "2027-01-10 06:61", "2027-01-10 06:00x", "2027-02-30", "2027-01-10T25:00", ""})
    EXPECT_FALSE(parse_date(text)) << text;
}

}  // namespace
}  // namespace ecos
