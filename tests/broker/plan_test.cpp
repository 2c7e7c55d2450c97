#include "ecos/broker/plan/plan.hpp"

#include "ecos/broker/order/critical_path.hpp"
#include "ecos/broker/plan/output.hpp"
#include "ecos/files/files.hpp"
#include "support.hpp"

namespace ecos::broker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Expressions, AreArithmeticAndNothingElse) {
  const auto value = [](const char* text) {
    return Expression::parse(text, {"a", "b", "3d-flow"}).value().value([](const std::string& name) {
      return name == "a" ? 1 : 5;
    });
  };
  EXPECT_EQ(value(" a + max(b, 2*3, a) - 8/2**2"), 5);
  EXPECT_EQ(value("2**3**2"), 512);
  for (const char* text : {"__import__('os')", "$(reboot)", "a +", "max(a", "a b", ""})
    EXPECT_FALSE(Expression::parse(text, {"a", "b"})) << text;
  EXPECT_EQ(value("-a + 3d-flow * 2e-1 + sqrt(4)"), 2);
  EXPECT_FALSE(Expression::parse(std::string(999, '('), {}));
  for (const auto& [text, cause] : {std::pair("2 a", "\"a\" needs an operator"),
                                    {"1,5 * a", "comma"},
                                    {"a = 1", "= sign"},
                                    {"a + c", "\"c\" is unknown"}})
    EXPECT_THAT(error_of(Expression::parse(text, {"a"})), HasSubstr(cause));
}

TEST(CoreCounts, TakeBoundsAsExponentsOrAsCores) {
  EXPECT_THAT(core_counts("(2**x)", 7, 11, 2048).value(), ElementsAre(128, 256, 512, 1024, 2048));
  EXPECT_EQ(core_counts("(2**x)", 128, 2048, 2048).value(), core_counts("(2**x)", 7, 11, 2048).value());
  EXPECT_THAT(core_counts("N/A", 2, 4, 3).value(), ElementsAre(2, 3, 4));
  EXPECT_THAT(core_counts("1", 1, 1, 9).value(), ElementsAre(1));
  EXPECT_THAT(error_of(core_counts("y", 1, 2, 9)), HasSubstr("\"y\" is unknown"));
}

TEST(ScalingCurve, PassesThroughItsPointsWithoutOvershooting) {
  // Superlinear at first, as in Table 2 of the Theophys paper, and then turning over.
  const std::vector<std::pair<int, double>> runs{{8, 287},    {16, 140}, {32, 59.8}, {64, 27.1},
                                                 {128, 14.2}, {256, 9},  {512, 11}};
  std::vector<ScalingPoint> points;
  for (const auto& [cores, time] : runs) points.push_back({cores, Seconds(time), joules(time * cores)});
  const ScalingCurve curve(points);
  for (std::size_t i = 0; i + 1 < runs.size(); ++i) {
    EXPECT_EQ(curve.at(runs[i].first)->time.count(), runs[i].second);
    const ScalingPoint between = curve.at(runs[i].first * 3 / 2).value();
    EXPECT_GT(between.time.count(), std::min(runs[i].second, runs[i + 1].second));
    EXPECT_LT(between.time.count(), std::max(runs[i].second, runs[i + 1].second));
    EXPECT_NEAR(between.energy->si(), between.time.count() * between.cores, 1e-6);
    EXPECT_FALSE(between.extrapolated);
  }
}

TEST(ScalingCurve, ExtrapolatesByAmdahlAndSaysSo) {
  const ScalingCurve curve({{1, Seconds(110)}, {2, Seconds(60)}, {4, Seconds(35)}});
  EXPECT_NEAR(curve.at(100)->time.count(), 11, 1e-6);
  EXPECT_TRUE(curve.at(100)->extrapolated);
  EXPECT_EQ(curve.at(100)->energy, std::nullopt);
  EXPECT_FALSE(ScalingCurve({{4, Seconds(35)}}).at(8));
}

double leave_one_out_error(const ModelKernel& kernel) {
  double sum = 0;
  double count = 0;
  for (const auto& [place, points] : kernel.measured) {
    for (std::size_t out = 1; out + 1 < points.size(); ++out, ++count) {
      std::vector<ScalingPoint> rest = points;
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(out));
      sum += std::abs(ScalingCurve(rest).at(points[out].cores)->time / points[out].time - 1);
    }
  }
  return sum / count;
}

TEST(Planner, ReadsComPatsFilesAndPredictsNamd) {
  const std::string folder = ECOS_SOURCE_DIR "/../shared/data/qcg/planner/";
  if (!exists(folder)) GTEST_SKIP() << "ComPat's files are not here";
  for (const char* name :
       {"fusion/multiscale.xml", "fusion/multiscale2.xml", "fusion/multiscale-2k.xml", "fusion/multiscale-test.xml"}) {
    for (const char* matrix : {"fusion/matrix.xml", "fusion/matrix-2k.xml", "fusion/matrix-test.xml"}) {
      EXPECT_EQ(error_of(load_application({folder + name, folder + matrix})), "(no error)");
    }
  }
  EXPECT_EQ(error_of(load_application({folder + "Materials/multiscale.xml"})), "(no error)");
  const double error =
      leave_one_out_error(load_application({folder + "BAC/multiscale.xml"}).value().tasks.at(0).kernels.at(0));
  RecordProperty("leave_one_out_error", fmt::format("{}", error));
  EXPECT_LT(error, 0.08);
}

class PlannerFiles : public testing::Test {
 public:
  Result<Application> load(const std::string& pattern, const std::string& tasks,
                           const std::string& middleware = "") const {
    tree.write("multiscale.xml",
               fmt::format("<multiscale><info><job appID='app'><computing>{}</computing><modeltime>max(a, "
                           "b)</modeltime>{}</job></info><middleware>{}</middleware></multiscale>",
                           pattern, tasks, middleware));
    return load_application({tree.path("multiscale.xml")});
  }
  static std::string profile(const char* kernel, const char* type, int cores, double time, double energy) {
    return fmt::format(
        "<instance id='{}'><benchmark><iterations>4</iterations></benchmark><resources name='eagle'><nodeType "
        "name='{}'>"
        "<profile><coreCount>{}</coreCount><runTime>{}</runTime><energy>{}</energy></profile></nodeType></resources></"
        "instance>",
        kernel, type, cores, time, energy);
  }

  TempTree tree{
      {{"matrix.xml",
        "<submodels><submodel><instance id='a' type='kernel'/><instance id='b' type='kernel'>"
        "<restrictions><cpu number='(2**x)' min='10' max='11'/></restrictions></instance></submodel></submodels>"}}};
  std::vector<criteria::Site> sites{{"eagle", {{"h64", 492, 28}, {"h128", 460, 28}}}};
};

TEST_F(PlannerFiles, GiveTable2FromTable1) {
  tree.write("measurements.xml", "<performance>" + profile("a", "h64", 1, 9, 1) + profile("a", "h128", 1, 9, 1) +
                                     profile("b", "h64", 2048, 160.56, 4155313.31) +
                                     profile("b", "h128", 2048, 172.79, 4720715.21) +
                                     profile("b", "h64", 1024, 197.92, 2605986.11) + "</performance>");
  Application application = load("ES", "<task taskId='t'/>").value();
  for (ModelKernel& kernel : application.tasks[0].kernels) kernel.iterations = 300;
  const std::array planned{plan_task(application.tasks[0], sites, {}).value()};
  EXPECT_NEAR(planned[0].plans[0].efficiency, (9 + 2048 * 160.56) / (2049 * 160.56), 1e-9);

  const std::vector<criteria::Plan> plans =
      parse_job(plans_xml(application, planned, {}), "").value().tasks.at(0).request.plans;
  const std::array<std::pair<double, double>, 3> table{
      {{13882.18, 312687325.6}, {14802.42, 355233820.1}, {16693.63, 196100453.9}}};
  ASSERT_EQ(plans.size(), 3);
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_NEAR(plans[i].time.count() / table.at(i).first, 1, 0.005);
    EXPECT_NEAR(plans[i].energy.si() / table.at(i).second, 1, 0.005);
  }
  EXPECT_THAT(plan_task(application.tasks[0], sites, {PlanOrder::energy})->plans[0].cores, ElementsAre(1, 1024));
}

TEST_F(PlannerFiles, NameWhatIsNotMeasured) {
  tree.write("measurements.xml", "<performance>" + profile("a", "h64", 1, 9, 1) + "</performance>");
  EXPECT_THAT(error_of(plan_task(load("ES", "<task taskId='t'/>")->tasks[0], sites, {})),
              HasSubstr("eagle/h64: no measurements of b"));
}

TEST_F(PlannerFiles, HandTheHeterogeneousPatternToAPilot) {
  tree.write("matrix.xml",
             "<submodels><s><instance id='a'/><instance id='b'><restrictions><cpu number='x' min='1' max='2'/>"
             "</restrictions></instance></s></submodels>");
  tree.write("measurements.xml", "<performance>" + profile("a", "h64", 1, 40, 4) + profile("b", "h64", 1, 400, 8) +
                                     profile("b", "h64", 2, 240, 12) + "</performance>");
  Application application = load("HMC", "<task taskId='t'><numberofcores><max>28</max></numberofcores></task>").value();
  application.tasks[0].kernels[0].iterations = 2;
  application.tasks[0].kernels[1].iterations = 2 * 54;
  const std::array planned{plan_task(application.tasks[0], sites, {}).value()};
  // In each of two steps, 10 s of the macro model, and two waves of 27 micro models.
  EXPECT_EQ(planned[0].plans.at(0).time, Seconds(2 * (10 + 2 * 100)));
  EXPECT_EQ(planned[0].plans.at(0).energy, joules(2 * 1 + 108 * 2));
  EXPECT_EQ(parse_job(plans_xml(application, planned, {}), "").value().tasks.at(0).pilot, (PilotLaunch{1, 1, 2}));
}

TEST_F(PlannerFiles, KeepReplicasWithTheirParents) {
  tree.write("measurements.xml",
             "<performance>" + profile("a", "h64", 1, 9, 1) + profile("b", "h64", 1024, 5, 1) + "</performance>");
  const std::string sweep = "<parametersSweep><start>1</start><end>16</end><step>1</step></parametersSweep>";
  const Application application =
      load("RC", "<task taskId='a'/><task taskId='b' extension='a_${it}'/>",
           "<task taskId='a'>" + sweep +
               "</task><task taskId='b'><execution><arguments><value>${it}</value></arguments></execution>" + sweep +
               "</task>")
          .value();
  const std::array planned{plan_task(application.tasks[0], sites, {}).value(),
                           plan_task(application.tasks[1], sites, {}).value()};
  const JobTask second = parse_job(plans_xml(application, planned, {}), "").value().tasks.at(1);
  EXPECT_EQ(second.request.plans.at(0).time, Seconds(1805));
  EXPECT_EQ(second.extends, "a_PSit${PS_index}");
  EXPECT_THAT(second.program.arguments, ElementsAre("${PS_it}"));
  EXPECT_EQ(second.sweep.at(1).loop->end, 15);
  EXPECT_THAT(second.not_understood, testing::IsEmpty());
}

TEST(CriticalPath, GoesFirstButNeverBeforeAParent) {
  const std::vector<double> durations{1, 5, 0, 2};
  std::vector<std::vector<std::size_t>> parents{{}, {2}, {}, {0}};
  EXPECT_THAT(remaining_paths(durations, parents), ElementsAre(3, 5, 5, 2));
  EXPECT_THAT(critical_order(durations, parents), ElementsAre(2, 1, 0, 3));
  parents[2] = {1};
  EXPECT_THAT(critical_order(durations, parents), testing::IsEmpty());
}

}  // namespace
}  // namespace ecos::broker
