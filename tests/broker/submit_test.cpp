#include "ecos/broker/shell/staging.hpp"
#include "ecos/broker/slurm/values.hpp"
#include "ecos/broker/submit/follow.hpp"
#include "ecos/broker/submit/place.hpp"
#include "ecos/broker/submit/prepare.hpp"
#include "job_support.hpp"

namespace ecos::broker::submit_tests {
namespace {

using job_tests::job_from;
using slurm::array_elements;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

std::string swept_task(const std::string& id, const std::string& parameters, const std::string& more = "") {
  return fmt::format(
      R"(<task taskId="{}"><execution><executable><application name="true"/></executable></execution>
         <executionTime><executionDuration>PT1H</executionDuration></executionTime>
         <parametersSweep>{}</parametersSweep>{}</task>)",
      id, parameters, more);
}

std::string looping(const std::string& name, double start, double end, double step = 1) {
  return fmt::format(
      "<parameter><name>{}</name><value><loop><start>{}</start><end>{}</end><step>{}</step></loop></value></parameter>",
      name, start, end, step);
}

std::string xml_job_of(const std::string& tasks) { return "<qcgJob>" + tasks + "</qcgJob>"; }

std::string expansion_error(const std::string& text) { return error_of(expand_job(job_from(text), "id")); }

/// Two sites without a Slurm. North has the shorter queue.
Result<PreparedSubmission> prepared_for_two_sites(const std::string& text) {
  const TempTree tree(std::map<std::string, std::string>{{"sites.yaml", R"(sites:
- {name: north, wait: 1min, account: ours, node_types: [{name: a, nodes: 2, cores: 4, partition: p, features: [fast]}]}
- {name: south, wait: 2min, node_types: [{name: b, nodes: 2, cores: 4}]}
)"}});
  Knowledge knowledge(load_sites(tree.path("sites.yaml")).value(), History::open(tree.path("db")).value(), {});
  return prepare_submission(job_from(text), "id", knowledge, {});
}

std::vector<SubmittedTask> prepared_tasks(const std::string& text) {
  return prepared_for_two_sites(text).value().submission.tasks;
}

TEST(Expansion, ParametersAdvanceTogether) {
  const auto text =
      xml_job_of(swept_task("t", looping("x", 0, 0.3, 0.1) + looping("y", 4, 1, -1) + looping("z", 7, 7)));
  std::vector<std::string> filled;
  const auto replicas = expand_job(job_from(text), "id").value();
  filled.reserve(replicas.size());
  for (const Replica& replica : replicas) filled.push_back(replica.fill("${TASK_ID} ${PS_x} ${PS_y} ${PS_z}"));
  EXPECT_THAT(filled, ElementsAre("t_PSit0 0 4 7", "t_PSit1 0.1 3 7", "t_PSit2 0.2 2 7", "t_PSit3 0.3 1 7"));
  EXPECT_EQ(replicas[0].fill("${HOME} ${${JOB_ID}} ${"), "${HOME} ${id} ${");
}

TEST(Expansion, ASweptParentMeansAllItsReplicas) {
  const auto text = xml_job_of(swept_task("sum", "", "<workflow><parent>t</parent></workflow>") +
                               swept_task("t", looping("x", 1, 3)));
  EXPECT_THAT(expand_job(job_from(text), "id").value().at(0).parents, ElementsAre(1, 2, 3));
}

TEST(Expansion, RefusesByName) {
  EXPECT_THAT(
      expansion_error("#QCG task=a\n#QCG depends=b\n#QCG task=b\n#QCG depends=c\n#QCG task=c\n#QCG extends=b\n"),
      HasSubstr(R"(cycle: "b" -> "c" -> "b")"));
  EXPECT_THAT(expansion_error("#QCG task=a\n#QCG extends=a\n"), HasSubstr(R"("a" -> "a")"));
  EXPECT_THAT(expansion_error("#QCG task=a\n#QCG depends=gone\n"), HasSubstr(R"(job:2: task "a" waits for "gone")"));
  EXPECT_THAT(expansion_error(xml_job_of(swept_task("t", looping("x", 1, 2) + looping("y", 1, 3)))),
              HasSubstr("equally many"));
  EXPECT_THAT(expansion_error(xml_job_of(swept_task("t", looping("x", 1, 1e14)))), HasSubstr("more than 10000"));
}

TEST(Expansion, CountsAnArraysElements) {
  EXPECT_EQ(array_elements(""), 1);
  EXPECT_EQ(array_elements("1-10:2%3"), 5);
  EXPECT_EQ(array_elements("1-4,3,9"), 5);
  EXPECT_EQ(slurm::array_without("1-5,9%2", {"1", "4"}), "2-3,5,9%2");
}

TEST(Preparation, SpreadsReplicasAndKeepsDependentsTogether) {
  const std::string follows = "<workflow><parent>a_PSit${PS_i}</parent></workflow>";
  const auto tasks =
      prepared_tasks(xml_job_of(swept_task("a", looping("i", 0, 7)) + swept_task("b", looping("i", 0, 7), follows)));
  EXPECT_EQ(std::ranges::count(tasks, "south", &SubmittedTask::site), 8);
  for (const SubmittedTask& task : tasks) {
    for (const std::size_t parent : task.parents) EXPECT_EQ(task.site, tasks[parent].site);
  }
  EXPECT_THAT(
      error_of(prepared_for_two_sites("#QCG task=a\n#QCG host=north\n#QCG task=b\n#QCG host=south\n#QCG depends=a")),
      HasSubstr(R"(no single site can run "a", "b")"));
}

TEST(Preparation, TheCriticalPathGoesFirst) {
  const auto tasks = prepared_tasks(
      "#QCG walltime=PT1H\ntrue\n#QCG task=aside\n#QCG task=last\n#QCG depends=first\n#QCG task=first\n");
  EXPECT_EQ(tasks[0].id, "first");
  EXPECT_THAT(tasks[0].command, Not(Contains(HasSubstr("--nice"))));
  EXPECT_THAT(tasks[1].command, Contains("--nice=50"));
}

TEST(Preparation, SizesBecomeOptions) {
  const auto command = [](const std::string& lines) { return prepared_tasks(lines + "\ntrue\n").at(0).command; };
  EXPECT_THAT(command("#QCG nodes=2"), IsSupersetOf({"--nodes=2", "--ntasks=8", "--exclusive"}));
  EXPECT_THAT(command("#QCG nodes=2"), Not(Contains(HasSubstr("--ecos="))));
  EXPECT_THAT(command("#QCG nodes=2:4:2"), IsSupersetOf({"--ntasks=4", "--ntasks-per-node=2", "--cpus-per-task=2"}));
  EXPECT_THAT(command("#QCG nodes=2:3\n#QCG process-per=node"), IsSupersetOf({"--ntasks=2", "--cpus-per-task=3"}));
  EXPECT_THAT(command("#QCG procs=5\n#QCG process-per=core"), IsSupersetOf({"--ntasks=5", "--ntasks-per-core=1"}));
  const auto own = command("#SBATCH -n3 -t 1-1 -A mine -C a|b --mem=1G --ecos=off");
  EXPECT_THAT(own, ElementsAre("sbatch", "--parsable", "--partition=p", "--constraint=fast&(a|b)"));
}

TEST(Preparation, NamesAllObstaclesTogether) {
  const auto prepared = prepared_for_two_sites(
      "#QCG frobnicate\n#QCG stage-in-file=gsiftp://host/a\n#QCG stage-in-file=no-such-file\n"
      "#QCG stage-out-file=../x -> y\n#QCG environment=a;b=1\ntrue\n");
  EXPECT_THAT(prepared.value().obstacles,
              ElementsAre(HasSubstr("has no Slurm"), HasSubstr("job:1: #QCG frobnicate"), HasSubstr("a;b"),
                          HasSubstr("gsiftp"), HasSubstr("no-such-file"), HasSubstr("leads out")));
}

TEST(Preparation, NoTaskNameLeadsOutOfItsFolder) {
  const auto tasks = prepared_tasks("true\n#QCG task=../a\n#QCG task=..?a\n");
  EXPECT_EQ(tasks[0].folder, "~/ecos-jobs/id/_.._a");
  EXPECT_NE(tasks[0].folder, tasks[1].folder);
}

TEST(SubmissionStates, ComeFromTheQueueOrElseFromTheFiles) {
  Submission submission;
  for (int i = 0; i < 5; ++i) submission.tasks.push_back({.site = "s", .control = fmt::format("/a b/{}", i)});
  submission.tasks[3].job = 13;
  submission.tasks.push_back({.site = "s", .control = "/a b/5", .elements = 2, .as_written = true, .job = 15});
  slurm::JobStates report =
      slurm::read_job_states("10|N/A|N/A|RUNNING|0|0:01|5|/a b/0/script|/w\n15|N/A|2|FAILED|768|0:09|5|/own|/w\n",
                             "15_1|COMPLETED|0:0|00:00:09\n");
  report.rest = "./1/job:11;cluster\n./1/exit.0:0 7\n./2/started:12\n./2/exit.0:4 1\n./99/job:1\n./x\n";
  apply_site_report(submission, "s", report);
  EXPECT_EQ(submission.tasks[5].exit_status, 3);
  EXPECT_THAT(submission.tasks[5].succeeded, ElementsAre("1"));
  std::vector<std::string> seen;
  seen.reserve(submission.tasks.size());
  for (const SubmittedTask& task : submission.tasks) seen.push_back(fmt::format("{} {}", task.job, task.state));
  EXPECT_THAT(seen, ElementsAre("10 RUNNING", "11 COMPLETED", "12 FAILED", "13 LOST", "0 UNSUBMITTED", "15 FAILED"));
  EXPECT_EQ(submission.tasks[1].measured.time_s, Seconds(7));
}

TEST(SubmissionStates, ADamagedOrNewerFileIsRefused) {
  const TempTree tree({{"submissions/a.json", "{"}, {"submissions/b.json", R"({"version": 99})"}});
  const SubmissionStore store(tree.path("history.db"));
  EXPECT_THAT(error_of(store.load("a")), HasSubstr("damaged"));
  EXPECT_THAT(error_of(store.load("b")), HasSubstr("newer"));
}

TEST(Staging, WritesThroughNoLinkInTheDestination) {
  const TempTree tree({{"site/out/file", "new"}, {"site/out/sub/x", "x"}, {"home/kept", "old"}, {"other/file", "old"}});
  std::filesystem::create_symlink(tree.path("other/file"), tree.path("home/file"));
  const auto fetch = [&](const char* name) { return copy_from_site(Shell(), tree.path(name), tree.path("home")); };
  EXPECT_EQ(fetch("site/out").value(), true);
  EXPECT_EQ(fetch("site/absent").value(), false);
  EXPECT_THAT(list_directory(tree.path("home")), ElementsAre("file", "kept", "sub"));
  EXPECT_EQ(read_file(tree.path("home/file"), 9).value(), "new");
  EXPECT_EQ(read_file(tree.path("other/file"), 9).value(), "old");

  std::filesystem::remove_all(tree.path("home/sub"));
  std::filesystem::create_symlink(tree.path("other"), tree.path("home/sub"));
  EXPECT_THAT(error_of(fetch("site/out")), HasSubstr("cannot replace"));
  EXPECT_FALSE(exists(tree.path("other/x")));
}

}  // namespace
}  // namespace ecos::broker::submit_tests
