#include "ecos/broker/jobs/formats.hpp"
#include "job_support.hpp"

namespace ecos::broker::job_tests {
namespace {

using job_files::parse_job_duration;

JobTask sbatch_task(const std::string& options) { return task_from("#!/bin/sh\n#SBATCH " + options + "\nsrun ./a\n"); }

TEST(JobDuration, EverySpellingGivesTheSameTime) {
  for (const char* text : {"PT1H30M", "pt90m", " P0Y0M0DT1H30M\n", "PT1.5H", "PT1,5H", "PT5400S", "P0.0625D", "5400",
                           "5400.0", "01:30:00", "0-01:30:00", "P0000-00-00T01:30:00", "90min", "1h30m"}) {
    EXPECT_EQ(parse_job_duration(text).value_or(Seconds(-1)).count(), 5400) << text;
  }
  EXPECT_EQ(parse_job_duration("P1W1D").value().count(), 8 * 86400);
  EXPECT_EQ(parse_job_duration("P1M").value().count(), 30 * 86400);
}

TEST(JobDuration, RefusesWhatIsAmbiguousOrAbsurd) {
  for (const char* text : {"", "P", "PT", "P1H", "PT5", "PT-1H", "-PT1H", "-5", "10:30", "nan", "1e99", "P99Y"}) {
    EXPECT_FALSE(parse_job_duration(text)) << text;
  }
}

TEST(SbatchJob, ReadsEveryTimeFormat) {
  const std::map<std::string, double> times{{"90", 5400},      {"90:30", 5430},      {"1:02:03", 3723}, {"1-2", 93600},
                                            {"1-2:03", 93780}, {"1-2:03:04", 93784}, {"UNLIMITED", 0},  {"0", 0}};
  for (const auto& [text, seconds] : times) {
    const criteria::Plan plan = sbatch_task("-t " + text).request.plans.at(0);
    EXPECT_TRUE(plan.open);
    EXPECT_EQ(plan.time.count(), seconds) << text;
  }
}

TEST(SbatchJob, ReadsEverySpellingOfAnOption) {
  for (const char* text : {"-N2", "-N 2", "--nodes=2", "--nodes 2", "--nodes='2' # two", "\t-N \"2\"#two", "-N1 -N2",
                           "-HN2", "--nodes=2-4", "--nodes=4,2"}) {
    EXPECT_EQ(first_amount(sbatch_task(text)), Amount{.nodes = 2}) << text;
  }
  EXPECT_THAT(sbatch_task("--part=a").request.partitions, ElementsAre("a"));
}

TEST(SbatchJob, WorksOutTheAmount) {
  const std::map<std::string, Amount> amounts{{"-J x", {1, 1, 1}},
                                              {"-n 64", {64}},
                                              {"-n4 -c8", {.cores = 32, .cores_per_process = 8}},
                                              {"-c8", {8, 1, 8}},
                                              {"-n1 -c8", {.cores = 8, .nodes = 1, .cores_per_process = 8}},
                                              {"-N2 -c8", {16, 2, 8}},
                                              {"-N2 -n6", {6, 2}},
                                              {"-N4 -n2", {2, 2}},
                                              {"-N2 --tasks-per-node=4 -c3", {24, 2, 12}},
                                              {"-n10 --ntasks-per-node=4", {10, 0, 4}},
                                              {"-N1-9 -n12 --ntasks-per-node=4", {12, 3, 4}},
                                              {"-N2 -c4 --ntasks-per-socket=1", {0, 2}},
                                              {"-n8 --exclusive", {8, 0, 0, true}},
                                              {"-N2 -n99 -O", {2, 2, 1}},
                                              {"-n8 --exclusive=user", {8}}};
  for (const auto& [text, amount] : amounts) EXPECT_EQ(first_amount(sbatch_task(text)), amount) << text;
  EXPECT_EQ(first_kernels(sbatch_task("-N2-4 -n100")).at(0).alternatives.size(), 3);
  EXPECT_LT(first_kernels(sbatch_task("-N1-1000000 -n1000000")).at(0).alternatives.size(), 64);
}

TEST(SbatchJob, KeepsWhatSubmittingNeeds) {
  const Job job = job_from(
      "#!/bin/bash\n#SBATCH -J 'my #1 run' -p a,b,c -M north --reservation=r1\n\n# comment\n##SBATCH -N9\n"
      "#SBATCH --mem 4G -o out.%j --requeue --ecos-tag=md --site-thing x\n#SBATCH -a 1-9:2%3 -A proj\n"
      "srun ./a\n#SBATCH -N7\n");
  const JobTask& task = job.tasks.at(0);
  EXPECT_EQ(job.name, "my #1 run");
  EXPECT_EQ(task.application, "md");
  EXPECT_EQ(task.account, "proj");
  EXPECT_EQ(task.array, "1-9:2%3");
  EXPECT_EQ(first_amount(task).nodes, 1);
  EXPECT_THAT(task.request.partitions, ElementsAre("a", "b", "c"));
  EXPECT_THAT(task.request.sites, ElementsAre("north"));
  EXPECT_THAT(task.request.reservations, ElementsAre(criteria::Reservation{"north", "r1"}));
  EXPECT_THAT(
      task.launches.at(0).options,
      ElementsAre(slurm::Option{"mem", "4G", 6}, slurm::Option{"output", "out.%j", 6}, slurm::Option{"requeue", {}, 6},
                  slurm::Option{"ecos-tag", "md", 6}, slurm::Option{"site-thing", "x", 6}));
  EXPECT_EQ(sbatch_task("-J md").application, "md");
  EXPECT_EQ(task_from("#!/bin/sh\ntrue\n").application, "job");
}

TEST(SbatchJob, ReadsWhatSbatchReads) {
  const std::string text =
      "#!/bin/sh\n#SBATCH -t5 --ecos -J a\n  #SBATCH -N9\ntr -d '\r'\n#PBS -l nodes=2:ppn=4,walltime=1:00:00\n";
  const JobTask task = task_from(text);
  EXPECT_EQ(task.as_written.value().text, text);
  EXPECT_EQ(std::tuple(first_amount(task), task.walltime, task.application),
            std::tuple(Amount{8, 2}, Seconds(3600), "a"));
  EXPECT_THAT(task.as_written->remarks, ElementsAre(testing::Pair(3, HasSubstr("indented"))));
  EXPECT_EQ(task_from("#!/bin/sh\n#BSUB -n 6 -W 1:30\n").walltime, Seconds(5400));
  EXPECT_EQ(task_from("#!/bin/sh\n#SBATCH --ignore-pbs\n#PBS -l walltime=1:00:00\n").walltime, std::nullopt);
}

TEST(SbatchJob, ComponentsAreKernelsOfOneGroup) {
  const JobTask task = task_from("#SBATCH -n4 -t10 -pa\n#SBATCH hetjob\n#SBATCH -N2 -pb --mem=1G\nsrun a : b\n");
  ASSERT_EQ(first_kernels(task).size(), 2);
  EXPECT_EQ(first_kernels(task)[1].alternatives.at(0).amount, Amount{.nodes = 2});
  EXPECT_EQ(task.walltime, Seconds(600));
  EXPECT_THAT(task.launches.at(0).partitions, ElementsAre("a"));
  EXPECT_THAT(task.launches.at(1).partitions, ElementsAre("b"));
  EXPECT_THAT(task.launches.at(0).options, IsEmpty());
}

TEST(SbatchJob, RefusesBadOptionsWithTheirLine) {
  for (const std::string text : {"-N0", "-N-1", "-N two", "-N4-2", "-N", "-n 2000000000", "-n 1000000 -c 1000000",
                                 "-t 1h", "-t 1:2:3:4", "-J 'a", "--ntask=2", "--nodes = 2", "-Z", "--hold=1", "-a 5-1",
                                 "-a 1-4:0", "-N1 -n9 --ntasks-per-node=2", "-- nodes"}) {
    EXPECT_THAT(refusal_of("#!/bin/sh\n#SBATCH " + text + "\n"), StartsWith("job:2: ")) << text;
  }
}

TEST(QcgScript, ReadsSizes) {
  const std::map<std::string, Amount> amounts{{"note=x", {1}},
                                              {"procs=12", {12}},
                                              {"nodes=3", {0, 3, 0, true}},
                                              {"nodes = 3:8 # big", {24, 3, 8}},
                                              {"nodes=3:8:2\n#QCG whole-nodes", {24, 3, 8, true}}};
  for (const auto& [text, amount] : amounts) EXPECT_EQ(first_amount(task_from("#QCG " + text)), amount) << text;
  const KernelLaunch launch = task_from("#QCG nodes=3:8:2\n#QCG process-per=socket").launches.at(0);
  EXPECT_EQ(launch.processes_per_node, 2);
  EXPECT_EQ(launch.cores_per_process, 4);
  EXPECT_EQ(launch.process_per, ProcessPer::socket);
}

TEST(QcgScript, KeepsWhatSubmittingNeeds) {
  const JobTask task = task_from(
      "#QCG application=md/2.1\n#QCG argument=a #b\n#QCG environment=A -> x=y\n#QCG stage-in-dir=data -> in\n"
      "#QCG stage-out-file=r->${JOB_ID}.r\n#QCG output=o.txt\n#QCG grant=g\n#QCG array=1,3\n#QCG colour=red\n"
      "##QCG walltime=PT1M\n");
  EXPECT_EQ(task.program.application, "md");
  EXPECT_EQ(task.program.version, "2.1");
  EXPECT_THAT(task.program.arguments, ElementsAre("a #b"));
  EXPECT_THAT(task.program.environment, ElementsAre(JobVariable{"A", "x=y"}));
  EXPECT_THAT(task.stage_in, ElementsAre(StagedFile{"in", "data", true, 4}));
  EXPECT_THAT(task.stage_out, ElementsAre(StagedFile{"r", "${JOB_ID}.r", false, 5}));
  EXPECT_EQ(task.program.output.value().location, "o.txt");
  EXPECT_EQ(task.account, "g");
  EXPECT_EQ(task.array, "1,3");
  EXPECT_THAT(task.not_understood, ElementsAre(NotUnderstood{"#QCG colour", 9}));
  EXPECT_FALSE(task.walltime);
}

TEST(QcgScript, GlobalSectionsApplyToEveryTask) {
  const Job job = job_from(
      "#QCG name=w\n#QCG host=north\n#QCG nodes=2:4\nset -e\n#QCG task=mesh\nmesh\n#QCG task=solve\n"
      "#QCG depends=mesh\n#QCG extends=mesh\n#QCG host=south\n#QCG procs=3\nsolve\n#QCG global\n#QCG walltime=PT5M\n");
  ASSERT_EQ(job.tasks.size(), 2);
  const JobTask& solve = job.tasks[1];
  EXPECT_THAT(job.tasks[0].request.sites, ElementsAre("north"));
  EXPECT_EQ(job.tasks[0].request.plans.at(0).time, Seconds(300));
  EXPECT_THAT(solve.request.sites, ElementsAre("south"));
  EXPECT_EQ(first_amount(solve), Amount{3});
  EXPECT_THAT(solve.parents, ElementsAre(TaskParent{"mesh", "FINISHED", 8}));
  EXPECT_EQ(solve.extends, "mesh");
  EXPECT_EQ(solve.program.script, "set -e\nsolve\n");
  EXPECT_EQ(solve.application, "w.solve");
}

TEST(QcgScript, RefusesBadDirectivesWithTheirLine) {
  for (const std::string text : {"task=a", "task", "nodes=0", "nodes=1:2:3:4", "nodes=99999:99999", "procs=2000000000",
                                 "walltime=soon", "host=", "array=x", "process-per=rack"}) {
    EXPECT_THAT(refusal_of("#QCG task=a\n#QCG " + text + "\n"), StartsWith("job:2: ")) << text;
  }
}

TEST(JobFile, HowItWasSavedChangesNothing) {
  for (const std::string text : {"#!/bin/sh\n#SBATCH -N2\n#SBATCH -J x\nrun\n", "#QCG procs=2\n#QCG host=a\nrun\n",
                                 "<qcgJob>\n<task taskId='t'>\n<odd/></task>\n</qcgJob>\n"}) {
    std::string windows = "\xEF\xBB\xBF";
    std::string utf16 = "\xFF\xFE";
    for (const char c : text) {
      windows += c == '\n' ? "\r\n" : std::string(1, c);
      utf16 += {c, '\0'};
    }
    EXPECT_TRUE(job_from(windows).tasks == job_from(text).tasks) << text;
    EXPECT_TRUE(job_from(utf16).tasks == job_from(text).tasks) << text;
  }
}

TEST(JobFile, RefusesWhatIsNoJob) {
  EXPECT_THAT(refusal_of(std::string("\xFF\xFE#\0!", 5)), HasSubstr("UTF-16 is damaged"));
  EXPECT_THAT(refusal_of(" \n"), HasSubstr("empty"));
  EXPECT_THAT(refusal_of("sites:\n  - name: a\n"), HasSubstr("not a job"));
  EXPECT_THAT(refusal_of(std::string("#!\0\1", 4)), HasSubstr("not text"));
  EXPECT_THAT(refusal_of(std::string(largest_job_file + 1, '<')), HasSubstr("limit of 16 MiB"));
  EXPECT_EQ(load_job("/no/such/job").error().blame, Blame::input);
}

TEST(JobFile, MeasuresLocalInput) {
  const TempTree tree({{"a/one", "1"}, {"a/data/x", "22"}, {"a/data/deep/y", "4444"}, {"far", "88888888"}});
  tree.write("a/job.qcg",
             "#QCG stage-in-file=one\n#QCG stage-in-dir=data -> d\n#QCG stage-in-file=missing\n"
             "#QCG stage-in-file=gsiftp://example.org/one\n#QCG stage-out-file=r -> one\n"
             "#QCG stage-in-file=file://" +
                 tree.path("far"));
  EXPECT_EQ(load_job(tree.path("a/job.qcg")).value().tasks.at(0).request.input_bytes, 15);
}

}  // namespace
}  // namespace ecos::broker::job_tests
