#include "ecos/config/daemon_config.hpp"

#include "ecos/config/salvage.hpp"
#include "support.hpp"

namespace ecos {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string error_for(std::string_view text) { return error_of(parse_daemon_config(text, "ecosd.yaml")); }

TEST(DaemonConfig, AnEmptyFileOnlyObserves) {
  const auto config = parse_daemon_config("# nothing\n", "");
  ASSERT_TRUE(config);
  EXPECT_EQ(config->mode, Mode::observe);
  EXPECT_EQ(config->metrics.listen, "127.0.0.1:9793");
}

TEST(DaemonConfig, ReadsEveryKindOfValue) {
  const auto config = parse_daemon_config(
      "mode: control\npolicy: fixed\nfixed: {cap: 2GHz}\ninterval: 250ms\nfloor: auto\nplatform_power: 0W\n"
      "events:\n  stalls: {code: 0xA3, umask: 6, cmask: 6}\nmetrics:\n  listen: ':9000'\n",
      "");
  ASSERT_TRUE(config) << error_of(config);
  EXPECT_EQ(config->governor.fixed_cap, megahertz(2000));
  EXPECT_EQ(config->interval, Seconds(0.25));
  EXPECT_EQ(config->floor, std::nullopt);
  EXPECT_EQ(config->governor.platform_power, watts(0));
  EXPECT_EQ(config->counters.stalls, (EventCode{0xA3, 6, 6}));
  EXPECT_EQ(config->metrics.listen, "0.0.0.0:9000");
}

TEST(DaemonConfig, ReadsTheFlopEvent) {
  EXPECT_EQ(parse_daemon_config("events: {flops: {code: 0xC7, umask: 3}}", "")->counters.flops, (EventCode{0xC7, 3}));
  EXPECT_FALSE(parse_daemon_config("events: {count_flops: false}", "")->counters.count_flops);
  EXPECT_THAT(error_for("events: {flops: {umask: 3}}"), HasSubstr("events.flops.code: is missing"));
}

TEST(DaemonConfig, ErrorsGiveFileLineCauseAndRemedy) {
  EXPECT_EQ(error_for("\ninterval: 1000\n"), "ecosd.yaml:2: interval: \"1000\" needs a unit, such as 1s or 250ms");
  EXPECT_EQ(error_for("metrics:\n  refesh: 1s\n"), "ecosd.yaml:2: metrics.refesh: unknown key; did you mean refresh?");
  EXPECT_EQ(error_for("mode: control\nmode: observe\n"),
            "ecosd.yaml:2: mode: already set on line 1; keep one of the two");
  EXPECT_THAT(error_for("interval: 1ms"), HasSubstr("from 10 ms to 60 s"));
  EXPECT_THAT(error_for("mode: contrl"), HasSubstr("use observe, survey or control"));
  EXPECT_THAT(error_for("mode:"), HasSubstr("has no value"));
  EXPECT_THAT(error_for("metrics: 9793"), HasSubstr("takes keys"));
  EXPECT_THAT(error_for("metrics: {listen: node1}"), HasSubstr("127.0.0.1:9793"));
  EXPECT_THAT(error_for("threshold: {enter: 30%}"), HasSubstr("lies above"));
  EXPECT_THAT(error_for("mode: control\n\tpolicy: [\n"), StartsWith("ecosd.yaml:2: not valid YAML"));
  EXPECT_THAT(error_for("mode: control\n---\nmode: observe\n"), StartsWith("ecosd.yaml:3: a second document"));
}

TEST(DaemonConfig, ReportsAllErrorsAtOnce) {
  EXPECT_THAT(error_for("floor: 2\nmax_slowdown: 90%\n"),
              AllOf(HasSubstr("yaml:1: floor"), HasSubstr("yaml:2: max_slowdown")));
}

TEST(DaemonConfig, ReadsAByteOrderMarkAndAnyLineEnd) {
  for (const char* text : {"\xEF\xBB\xBFmode: control\r\ninterval: 2s\r\n", "mode: control\rinterval: 2s\r"}) {
    const auto config = parse_daemon_config(text, "");
    ASSERT_TRUE(config) << error_of(config);
    EXPECT_EQ(config->mode, Mode::control);
    EXPECT_EQ(config->interval, Seconds(2));
  }
}

TEST(DaemonConfig, RefusesAliasBombsAndDeepNesting) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 30; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(error_for(bomb), HasSubstr("aliases expanded"));
  EXPECT_THAT(error_for("a: &a [*a]"), HasSubstr("alias refers"));
  EXPECT_THAT(error_for("a: " + std::string(5000, '[')), HasSubstr("levels deep"));
  EXPECT_NE(error_for(",\n"), "(no error)");
}

TEST(DaemonConfig, SalvagesTheFoldersOfABrokenFile) {
  const TempTree tree({{"broken.yaml", "mode: [\nrun_dir: /run/other\n"}, {"empty", ""}});
  EXPECT_EQ(salvage_daemon_config(tree.path("broken.yaml")).run_dir, "/run/other");
  EXPECT_EQ(salvage_daemon_config(tree.path("absent.yaml")).run_dir, "/run/ecos");
  EXPECT_THAT(salvage_daemon_config(tree.path("absent.yaml")).doubt, HasSubstr("--config"));
}

TEST(DaemonConfig, SalvagesThemInEveryStyle) {
  for (const char* text :
       {"{mode: control, run_dir: /r, state_dir: /s}", "{mode: what, run_dir: /r, state_dir: /s}",
        R"({"mode":[,"run_dir":"/r","state_dir":"/s"})", "{\n \"run_dir\":\n \"/r\",\n state_dir: /s, x: 1}",
        "# run_dir: /old\n  mode: [\n  run_dir : '/r' # a, b\n  state_dir: /s\n"}) {
    const TempTree tree({{"c.yaml", text}, {"empty", ""}});
    const DaemonFolders folders = salvage_daemon_config(tree.path("c.yaml"));
    EXPECT_EQ(folders.run_dir + folders.state_dir + folders.doubt, "/r/s") << text;
  }
}

}  // namespace
}  // namespace ecos
