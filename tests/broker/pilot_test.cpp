#include <random>

#include "ecos/broker/pilot/files/resume.hpp"
#include "ecos/broker/pilot/run/launch.hpp"
#include "support.hpp"

namespace ecos::broker::pilot_tests {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string pilot_job(const std::string& name, const std::string& more = "") {
  return fmt::format(R"({{"name": "{}", "execution": {{"exec": "true"}}{}{}}})", name, more.empty() ? "" : ",", more);
}

Result<std::vector<PilotJob>> requests_of(const std::string& jobs) {
  Words remarks;
  return parse_requests(R"([{"request": "submit", "jobs": [)" + jobs + "]}]", "file", remarks);
}

Schedule scheduled(const std::string& jobs, const Shares& nodes, Schedule::Memory memory = {}) {
  Schedule schedule(nodes, std::move(memory));
  schedule.add(requests_of(jobs).value()).value();
  return schedule;
}

std::vector<std::int64_t> first_sizes(int tasks, const Shares& nodes = {{"n", 206}}) {
  Schedule schedule = scheduled(
      pilot_job("m", fmt::format(R"("iteration": {{"stop": {}}}, "resources": {{"numCores": {{"min": 1, "max": 16}}}})",
                                 tasks)),
      nodes);
  std::vector<std::int64_t> sizes;
  while (const auto start = schedule.next()) sizes.push_back(cores_in(start->shares));
  return sizes;
}

Words order_of(Schedule schedule) {
  simulate(schedule, [](TaskIndex, std::int64_t) { return Seconds(1); });
  Words names;
  for (const TaskIndex index : schedule.started()) names.push_back(schedule.graph.name_of(index));
  return names;
}

TEST(PilotSizes, FollowAlgorithm1) {
  EXPECT_EQ(first_sizes(48818), std::vector<std::int64_t>(206, 1));
  std::vector<std::int64_t> shared(54, 4);
  std::fill(shared.begin() + 44, shared.end(), 3);
  EXPECT_EQ(first_sizes(54), shared);
  EXPECT_EQ(first_sizes(12), std::vector<std::int64_t>(12, 16));
  EXPECT_THAT(first_sizes(3, {{"a", 4}, {"b", 4}}), testing::UnorderedElementsAre(2, 2, 4));
}

TEST(PilotSizes, LeaveFixedTasksTheirCoresAndCountNodes) {
  Schedule mixed = scheduled(pilot_job("m", R"("resources": {"numCores": {"min": 1}})") + ',' +
                                 pilot_job("f", R"("resources": {"numCores": 6})"),
                             {{"n", 8}});
  EXPECT_EQ(cores_in(mixed.next().value().shares), 2);
  Schedule wide =
      scheduled(pilot_job("w", R"("resources": {"numNodes": {"min": 1, "max": 2}, "numCores": {"exact": 3}})"),
                {{"a", 4}, {"b", 2}, {"c", 4}});
  EXPECT_EQ(wide.next().value().shares, (Shares{{"a", 3}, {"c", 3}}));
  EXPECT_THAT(error_of(wide.add(requests_of(pilot_job("x", R"("resources": {"numCores": 11})")).value())),
              HasSubstr("needs 11 cores"));
}

TEST(PilotOrder, TheLongestGoFirstAndParentsBeforeChildren) {
  const std::string jobs = pilot_job("b", R"("iteration": {"stop": 2}, "dependencies": {"after": ["a:${it}"]})") + ',' +
                           pilot_job("a", R"("iteration": {"values": ["x", "y", "z"]})") + ',' +
                           pilot_job("c", R"("dependencies": {"after": ["b"]})");
  const auto expected = [](const PilotJob& job, std::int64_t iteration) {
    return std::optional(Seconds(job.name == "a" ? 10 + iteration : 99));
  };
  EXPECT_THAT(order_of(scheduled(jobs, {{"n", 1}}, {expected})), ElementsAre("a:2", "a:1", "b:1", "a:0", "b:0", "c"));
}

TEST(PilotOrder, AFailureOmitsOnlyWhatDependsOnIt) {
  Schedule schedule =
      scheduled(pilot_job("a", R"("iteration": {"stop": 2})") + ',' +
                    pilot_job("b", R"("iteration": {"stop": 2}, "dependencies": {"after": "a:${ it }"})") + ',' +
                    pilot_job("c", R"("dependencies": {"after": ["b"]})"),
                {{"n", 1}});
  schedule.end(0, TaskState::failed, schedule.next().value().shares);
  ASSERT_TRUE(schedule.add(requests_of(pilot_job("late", R"("dependencies": {"after": ["a"]})")).value()));
  EXPECT_THAT(order_of(schedule), ElementsAre("a:0", "a:1", "b:1"));
  EXPECT_EQ(schedule.graph.tasks.back().state, TaskState::omitted);
}

TEST(PilotOrder, RandomWorkRunsOnceAndNeverOnMoreCoresThanThereAre) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::vector<PilotJob> jobs;
    for (std::size_t i = 0; i < 12; ++i) {
      const auto least = static_cast<std::int64_t>(1 + random() % 4);
      PilotJob& job = jobs.emplace_back(
          PilotJob{.name = std::to_string(i),
                   .iterates = true,
                   .count = static_cast<std::int64_t>(1 + random() % 9),
                   .shape = {{least, least + static_cast<std::int64_t>(random() % 9)}, {}, random() % 2 == 0}});
      if (random() % 4 == 0) job.shape.nodes = CountRange{1, 3};
      if (i > 0 && random() % 2 == 0) job.after = {std::to_string(random() % i)};
    }
    Schedule schedule({{"a", 4}, {"b", 6}, {"c", 4}});
    ASSERT_TRUE(schedule.add(jobs));
    simulate(schedule, [&](TaskIndex index, std::int64_t cores) {
      const TaskShape& shape = schedule.graph.job_of(index).shape;
      EXPECT_TRUE(cores >= shape.least_cores() && cores <= shape.most_cores() && schedule.cores.free() >= 0) << seed;
      return Seconds(1 + random() % 5);
    });
    EXPECT_EQ(schedule.started().size(), schedule.graph.tasks.size()) << seed;
    EXPECT_EQ(schedule.cores.free(), 14) << seed;
  }
}

TEST(PilotRequests, AllThatIsWrongIsListedTogether) {
  const std::string error =
      error_of(requests_of(pilot_job("a", R"("resources": {"nodeCrs": {"gpu": 1}, "numCore": 2, "wt": "10"})") + ',' +
                           pilot_job("b:c", R"("iteration": {"start": 3, "stop": 3})") + R"(, {"name": "d"})"));
  EXPECT_THAT(error, AllOf(HasSubstr(R"(file: job "a": resources.nodeCrs: is not supported)"),
                           HasSubstr("did you mean numCores"), HasSubstr("needs a unit"), HasSubstr("without a colon"),
                           HasSubstr("must give 1 to"), HasSubstr("needs either exec or script")));
  Words remarks;
  EXPECT_THAT(error_of(parse_requests(R"([{"request": "cancelJob"}])", "f", remarks)),
              HasSubstr("cancelJob: is not supported"));
  EXPECT_THAT(error_of(parse_requests("[\n{,", "f", remarks)), HasSubstr("line 2"));
  EXPECT_THAT(error_of(parse_requests(std::string(9999, '['), "f", remarks)), HasSubstr("nested"));
}

TEST(PilotRequests, ARefusedAdditionLeavesNoTrace) {
  Schedule schedule = scheduled(pilot_job("a"), {{"n", 1}});
  const auto refusal = [&](const std::string& jobs) { return error_of(schedule.add(requests_of(jobs).value())); };
  EXPECT_THAT(refusal(pilot_job("b") + ',' + pilot_job("a")), HasSubstr("already"));
  EXPECT_THAT(refusal(pilot_job("b", R"("dependencies": {"after": ["a:1"]})")), HasSubstr("no iteration"));
  EXPECT_THAT(refusal(pilot_job("b", R"("iteration": {"stop": 2}, "dependencies": {"after": ["c"]})") + ',' +
                      pilot_job("c", R"("dependencies": {"after": ["b"]})")),
              HasSubstr(R"(cycle: "b:0" -> "c")"));
  EXPECT_THAT(order_of(schedule), ElementsAre("a"));
}

TEST(PilotLaunch, ValuesStayTextAndVariablesAreFilled) {
  const TempTree tree;
  Schedule schedule = scheduled(
      R"json({"name": "a", "iteration": {"values": ["$(touch x) 'y'"]}, "resources": {"numCores": 2}, "execution":
      {"exec": "printenv", "args": ["V"], "env": {"V": "${itval} ${jname} ${ncores} ${nlist} ${HOME}"}, "wd": "d ${it}", "stdout": "o/out"}})json",
      {{"n1", 4}});
  ASSERT_TRUE(Shell().output_of(R"(exec bash -c "$1")",
                                {prepare_launch(schedule.graph, schedule.next().value(), tree.root(), 7).commands}));
  EXPECT_EQ(read_attribute(tree.path("d 0/o/out")), "$(touch x) 'y' a:0 2 n1 ${HOME}");
}

TEST(PilotJournal, KeepsWhatIsFinishedUnlessItOrAParentHasChanged) {
  const TempTree tree;
  const std::string rest =
      ',' + pilot_job("b", R"("dependencies": {"after": ["a"]})") + ',' + pilot_job("c") + ',' + pilot_job("d");
  {
    const PilotJournal journal = PilotJournal::open(tree.root(), false).value();
    EXPECT_THAT(error_of(PilotJournal::open(tree.root(), false)), HasSubstr("another pilot"));
    Schedule schedule = scheduled(pilot_job("a") + rest, {{"n", 1}});
    while (const auto start = schedule.next()) {
      schedule.end(start->task, start->task == 3 ? TaskState::failed : TaskState::succeed, start->shares);
      ASSERT_TRUE(journal.note(schedule.graph, start->task, 1));
    }
  }
  tree.write("journal", read_file(tree.path("journal"), 9999).value() + R"({"task": "cut o)");
  const PilotJournal journal = PilotJournal::read(tree.root()).value();
  const Schedule::Memory memory{
      .outcome = [&](const PilotJob& job, std::int64_t iteration) { return journal.outcome(job, iteration); }};
  EXPECT_THAT(order_of(scheduled(pilot_job("a") + rest, {{"n", 1}}, memory)), ElementsAre("d"));
  EXPECT_THAT(order_of(scheduled(R"({"name": "a", "execution": {"exec": "other"}})" + rest, {{"n", 1}}, memory)),
              ElementsAre("a", "b", "d"));
}

TEST(PilotJournal, AnOutcomeThatIsOutdatedStaysSoThoughItsTaskHasNotStarted) {
  const TempTree tree;
  const auto run = [&](const std::string& program, std::size_t most_tasks) {
    PilotJournal journal = PilotJournal::open(tree.root(), false).value();
    Schedule schedule({{"n", 1}}, {.outcome = [&](const PilotJob& job, std::int64_t iteration) {
                        return journal.outcome(job, iteration);
                      }});
    const std::string first = fmt::format(R"({{"name": "a", "execution": {{"exec": "{}"}}}},)", program);
    EXPECT_TRUE(add_with_earlier_work(
        schedule, requests_of(first + pilot_job("b", R"("dependencies": {"after": ["a"]})")).value(), journal));
    Words ran;
    for (auto start = schedule.next(); start && ran.size() < most_tasks; start = schedule.next()) {
      schedule.end(start->task, TaskState::succeed, start->shares);
      EXPECT_TRUE(journal.note(schedule.graph, start->task, 1));
      ran.push_back(schedule.graph.name_of(start->task));
    }
    return ran;
  };
  EXPECT_THAT(run("old", 2), ElementsAre("a", "b"));
  EXPECT_THAT(run("new", 1), ElementsAre("a"));
  EXPECT_THAT(run("new", 2), ElementsAre("b"));
  EXPECT_THAT(run("old", 2), ElementsAre("a", "b"));
  EXPECT_THAT(run("old", 2), ElementsAre());
}

}  // namespace
}  // namespace ecos::broker::pilot_tests
