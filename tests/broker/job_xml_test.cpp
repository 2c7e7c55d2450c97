#include <random>

#include "ecos/broker/submit/expand.hpp"
#include "ecos/files/files.hpp"
#include "job_support.hpp"

namespace ecos::broker::job_tests {
namespace {

using criteria::NodeChoice;

std::string xml_task(const std::string& content) {
  return "<qcgJob appId='sim' project='p'><task taskId='t'>" + content + "</task></qcgJob>";
}

/// `kernel` stands on line 2.
std::string xml_plan(const std::string& kernel, const std::string& rest = "",
                     const std::string& form = "patternTopology") {
  return xml_task("<requirements><" + form +
                  "><kernels><kernel id='k' processPer='socket'><helper id='h'/></kernel></kernels>"
                  "<classes><class id='c'><node host='a'> big </node><node host='b'>small</node></class></classes>"
                  "<plans><plan id='p'><costs><time>PT1M</time><energy>2.5e3</energy></costs>"
                  "<criteria><preference>3</preference></criteria><group>\n" +
                  kernel + "\n</group></plan></plans>" + rest + "</" + form + "></requirements>");
}

criteria::Objective objective_from(const std::string& optimize) {
  return task_from(xml_plan("<kernel refid='k'><cores>1</cores></kernel>",
                            "<decision><optimize>" + optimize + "</optimize></decision>",
                            "multiCriteriaPatternTopology"))
      .request.objective;
}

std::string full_xml_task() {
  return xml_task(R"(<note>n</note>
    <candidateHosts><hostName>a</hostName><hostName type="EXCLUDE">b</hostName></candidateHosts>
    <requirements><resourceRequirements><computingResource>
      <hostParameter name="queue"><stringValue value="short"/></hostParameter><hostParameter name="gpu"/>
    </computingResource></resourceRequirements></requirements>
    <execution><executable><application name="md" version="2"/></executable>
      <arguments><value>a &amp; <!-- c -->b</value></arguments>
      <stdout><directory><location>logs</location></directory></stdout>
      <stageInOut><file name="x" type="in"><location> in/${PS_i} </location></file></stageInOut>
      <environment><variable name="A">1</variable></environment></execution>
    <executionTime><executionDuration>PT2H</executionDuration></executionTime>
    <workflow><parent triggerState="RUNNING">u${PS_i}</parent></workflow>
    <parametersSweep><parameter><name>i</name><value><loop><start>1</start><end>5</end><step>2</step></loop></value>
      </parameter><parameter><name>j</name><value><set><item>x</item></set></value></parameter></parametersSweep>
    <colour/>)");
}

TEST(QcgXml, AClassIsAnAlternative) {
  const JobTask task = task_from(
      xml_plan("<kernel refid='k'><class refid='c'><cores>8</cores></class><class refid='c'><nodes>2</nodes></class>"
               "</kernel>",
               "<reservations><reservation host='a'>r</reservation></reservations>"));
  const std::vector<NodeChoice> nodes{{"a", "big"}, {"b", "small"}};
  const criteria::Kernel kernel{"k", {"h"}, {{nodes, {8}}, {nodes, {0, 2, 0, true}}}};
  EXPECT_THAT(task.request.plans, ElementsAre(criteria::Plan{"p", {{{kernel}}}, Seconds(60), joules(2500), 3}));
  EXPECT_THAT(task.request.reservations, ElementsAre(criteria::Reservation{"a", "r"}));
  EXPECT_EQ(task.launches.at(0).process_per, ProcessPer::socket);
  EXPECT_EQ(task.application, "sim");
  EXPECT_THAT(task.not_understood, IsEmpty());
}

TEST(QcgXml, AKernelMayNameItsNode) {
  const std::string hosts = "<hosts><host id='a'><reservation>r</reservation></host><host id='b'/></hosts>";
  const JobTask plain =
      task_from(xml_plan("<kernel refid='k'><node host='a'>big</node><cores>4</cores></kernel>", hosts));
  const JobTask weighted =
      task_from(xml_plan("<kernel refid='k'><node host='a'>big</node><resources><cores>4</cores></resources></kernel>",
                         hosts, "multiCriteriaPatternTopology"));
  EXPECT_THAT(first_kernels(plain).at(0).alternatives, ElementsAre(criteria::Alternative{{{"a", "big"}}, {4}}));
  EXPECT_THAT(plain.request.reservations, ElementsAre(criteria::Reservation{"a", "r"}));
  EXPECT_TRUE(plain == weighted);
}

TEST(QcgXml, ALimitAdmitsThePlanThatSetIt) {
  const criteria::Objective objective = objective_from(
      "<time limit='100' predict='true'>0</time><energy limit='7'>2</energy><resources limit='0'>1</resources>");
  EXPECT_EQ(objective.time, criteria::Criterion{});
  EXPECT_GT(objective.run_limit, Seconds(100.999));
  EXPECT_LT(objective.run_limit, Seconds(101));
  EXPECT_EQ(objective.energy.weight, 2);
  EXPECT_DOUBLE_EQ(objective.energy.limit.value(), 8);
  EXPECT_EQ(objective.core_hours, criteria::Criterion{1});
  EXPECT_EQ(objective_from("<time limit='PT0S'>0</time>"), criteria::Objective{});
  EXPECT_EQ(objective_from("<energy limit='7.5'/>").energy.limit, 7.5);
}

TEST(QcgXml, KeepsWhatSubmittingNeeds) {
  const JobTask task = task_from(full_xml_task());
  EXPECT_TRUE(task.request.plans.at(0).open);
  EXPECT_EQ(task.request.plans.at(0).time, Seconds(7200));
  EXPECT_THAT(task.request.sites, ElementsAre("a"));
  EXPECT_THAT(task.request.excluded_sites, ElementsAre("b"));
  EXPECT_THAT(task.request.partitions, ElementsAre("short"));
  EXPECT_EQ(task.account, "p");
  EXPECT_EQ(task.program.application, "md");
  EXPECT_THAT(task.program.arguments, ElementsAre("a & b"));
  EXPECT_EQ(task.program.output, (StagedFile{"", "logs", true, 8}));
  EXPECT_THAT(task.stage_in, ElementsAre(StagedFile{"x", "in/${PS_i}", false, 9}));
  EXPECT_THAT(task.program.environment, ElementsAre(JobVariable{"A", "1"}));
  EXPECT_THAT(task.parents, ElementsAre(TaskParent{"u${PS_i}", "RUNNING", 12}));
  EXPECT_THAT(task.sweep,
              ElementsAre(SweepParameter{"i", SweepLoop{1, 5, 2}, {}, 13}, SweepParameter{"j", {}, {"x"}, 14}));
  EXPECT_THAT(task.not_understood, testing::UnorderedElementsAre(NotUnderstood{"<colour>", 15},
                                                                 NotUnderstood{"<hostParameter name=\"gpu\">", 4}));
}

TEST(QcgXml, RefusesBadPlansWithTheirLine) {
  for (const char* kernel :
       {"<kernel refid='x'><cores>1</cores></kernel>",
        "<kernel refid='k'><class refid='x'><cores>1</cores></class></kernel>", "<kernel><cores>1</cores></kernel>",
        "<kernel refid='k'/>", "<kernel refid='k'><cores>-1</cores></kernel>",
        "<kernel refid='k'><cores>1000000001</cores></kernel>",
        "<kernel refid='k'><cores>1</cores><cores>2</cores></kernel>"}) {
    EXPECT_THAT(refusal_of(xml_plan(kernel)), StartsWith("job:2: ")) << kernel;
  }
  EXPECT_THAT(refusal_of("<qcgJob><task taskId='a'/>\n<task taskId='a'/></qcgJob>"),
              StartsWith("job:2: <task>: a second task \"a\""));
  EXPECT_THAT(refusal_of("<qcgJob/>"), HasSubstr("no tasks"));
  EXPECT_THAT(refusal_of("<html/>"), HasSubstr("must be <qcgJob>"));
  EXPECT_THAT(refusal_of(xml_task("") + "\n<qcgJob/>"), StartsWith("job:2: "));
}

TEST(QcgXml, NamesBothEndsOfAMismatch) {
  EXPECT_THAT(refusal_of("<qcgJob>\r\n<task>\r\n<a></a>\r\n</tusk>\r\n</qcgJob>"),
              StartsWith("job:4: mismatched tag: </tusk> does not close <task> of line 2"));
  EXPECT_THAT(refusal_of("<qcgJob>\n<task>\n<a/>\n"), StartsWith("job:3: the file ends before <task> of line 2"));
}

TEST(QcgXml, NeverExpandsEntities) {
  const TempTree tree(std::map<std::string, std::string>{{"other", "content"}});
  const std::string doctype = "<!DOCTYPE qcgJob [<!ENTITY e SYSTEM 'file://" + tree.path("other") + "'>]>\n";
  EXPECT_THAT(refusal_of(doctype + xml_task("<note>&e;</note>")), StartsWith("job:2: \"&e;\" is an entity"));
  EXPECT_EQ(task_from(doctype + xml_task("<note>&lt;</note>")).note, "<");
}

TEST(QcgXml, RefusesDeepNesting) {
  const auto nested = [](int levels) {
    std::string text;
    for (int i = 0; i < levels; ++i) text += "<a>";
    for (int i = 0; i < levels; ++i) text += "</a>";
    return xml_task(text);
  };
  EXPECT_TRUE(parse_job(nested(62), "job"));
  EXPECT_THAT(refusal_of(nested(63)), HasSubstr("limit of 64"));
  EXPECT_THAT(refusal_of(nested(100'000)), HasSubstr("limit of 64"));
  EXPECT_THAT(refusal_of(nested(1000).substr(0, 1000)), HasSubstr("limit of 64"));
}

TEST(JobFile, DamageGivesAJobOrAMessageWithThePlace) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  const std::string_view noise = "<>/&\"'=-:#\\ \n09";
  for (const std::string& whole :
       {full_xml_task(), xml_plan("<kernel refid='k'><class refid='c'><cores>8</cores></class></kernel>"),
        std::string("#SBATCH -N2-8:2 -n 9 --time=1-2:3 -a 1-4:2%2 -J 'a b'\n#SBATCH hetjob\n#SBATCH -c2\nx\n"),
        std::string("#QCG task=a\n#QCG nodes=1:2:1\n#QCG environment=a->b\n#QCG walltime=P1DT2H\nx\n")}) {
    for (int i = 0; i < 300; ++i) {
      std::string text = whole;
      text.replace(random() % text.size(), random() % 4, random() % 2, noise[random() % noise.size()]);
      if (i % 4 == 0) text.resize(random() % text.size());
      const std::string message = refusal_of(text);
      EXPECT_TRUE(message == "(no error)" || message.starts_with("job:")) << message;
    }
  }
}

TEST(ComPatJobs, EveryFileLoads) {
  const std::string root = ECOS_SOURCE_DIR "/../shared/data/qcg/";
  if (!exists(root)) GTEST_SKIP() << "no ../shared";
  for (const std::string& folder : {root + "jobs/", root + "scripts/"}) {
    for (const std::string& name : list_directory(folder)) EXPECT_EQ(error_of(load_job(folder + name)), "(no error)");
  }
  const Job large = load_job(root + "jobs/BAC-benchmark_out.xml").value();
  EXPECT_EQ(large.tasks.at(0).request.plans.size() + large.tasks.at(1).request.plans.size(), 5330);
}

TEST(ComPatJobs, TheReportsAnnexesLoadButTheThird) {
  const auto report = read_file(ECOS_SOURCE_DIR "/../shared/papers/compat-d5.2-middleware.txt", largest_job_file);
  if (!report) GTEST_SKIP() << "no ../shared";
  std::vector<std::string> annexes;
  for (std::size_t start = report->find("<qcgJob"); start != std::string::npos;
       start = report->find("<qcgJob", start + 1)) {
    annexes.push_back(report->substr(start, report->find("</qcgJob>", start) + 9 - start));
  }
  ASSERT_EQ(annexes.size(), 3);
  const std::size_t listing = report->find("\n#QCG global");
  const Job script = job_from(report->substr(listing, report->find("```", listing) - listing));
  const Job workflow = job_from(annexes[0]);
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(script.tasks.at(i).request.id, workflow.tasks.at(i).request.id);
    EXPECT_EQ(script.tasks.at(i).request.sites, workflow.tasks.at(i).request.sites);
    EXPECT_EQ(script.tasks.at(i).walltime, workflow.tasks.at(i).walltime);
    EXPECT_EQ(script.tasks.at(i).extends, workflow.tasks.at(i).extends);
  }
  const auto order = [](const Job& job) {
    std::vector<std::tuple<std::string, std::vector<std::size_t>, std::size_t>> tasks;
    for (const std::vector<Replica> all = expand_job(job, "id").value(); const Replica& each : all)
      tasks.emplace_back(each.id, each.parents, each.folder);
    return tasks;
  };
  EXPECT_EQ(order(script), order(workflow));
  const Job replicas = job_from(annexes[1]);
  EXPECT_EQ(order(replicas),
            (decltype(order(replicas)){
                {"namd_PSit0", {}, 0}, {"namd_PSit1", {}, 1}, {"amber_PSit0", {0}, 0}, {"amber_PSit1", {1}, 1}}));
  EXPECT_EQ(first_amount(replicas.tasks.at(0)), (Amount{0, 32, 0, true}));
  EXPECT_EQ(replicas.tasks.at(1).sweep.size(), 2);
  EXPECT_THAT(replicas.tasks.at(1).not_understood, IsEmpty());
  const std::string_view before = std::string_view(annexes[2]).substr(0, annexes[2].find("</execution>"));
  EXPECT_THAT(refusal_of(annexes[2]),
              StartsWith(fmt::format("job:{}: mismatched tag", std::ranges::count(before, '\n') + 1)));
}

}  // namespace
}  // namespace ecos::broker::job_tests
