#include <future>

#include "ecos/base/time.hpp"
#include "ecos/broker/sites/remote.hpp"
#include "ecos/files/files.hpp"
#include "support.hpp"

namespace ecos::broker {
namespace {

constexpr Seconds ample_site_time(120);

SiteState site_behind(std::vector<std::string> prefix) { return {.slurm = std::move(prefix)}; }

/// The third joins its words for a shell and greets the user, as an ssh login does.
std::vector<SiteState> sites_behind_each_prefix() {
  return {site_behind({}), site_behind({"env", "X=1"}),
          site_behind({"sh", "-c", R"(printf Welcome; exec sh -c "$*")", "login"}), site_behind({"bash", "-c"})};
}

TEST(RunAtSite, WordsArriveAsTheyAre) {
  const std::vector<std::string> texts{"two words", "", "it's", "\"$HOME\"", "$(echo x)", "a\nb", "*", "\\", "; é"};
  std::vector<std::string> argv{"printf", "<%s>"};
  std::string expected;
  for (const std::string& text : texts) expected += '<' + argv.emplace_back(text) + '>';
  for (const SiteState& site : sites_behind_each_prefix()) {
    EXPECT_EQ(run_at_site(site, argv, "", ample_site_time).value().out, expected);
  }
}

TEST(RunAtSite, InputIsAnyBytesAndThreadsDoNotMix) {
  std::string bytes = "-n";
  for (int i = 0; i < 200'000; ++i) bytes += static_cast<char>(i * 49 % 256);
  std::vector<std::future<bool>> runs;
  for (const SiteState& site : sites_behind_each_prefix()) {
    runs.push_back(std::async(std::launch::async, [site, &bytes] {
      return run_at_site(site, {"cat"}, bytes, ample_site_time).value().out == bytes &&
             run_at_site(site, {"true"}, bytes, ample_site_time).value().status == 0 &&
             run_at_site(site, {"cat"}, "", ample_site_time).value().out.empty();
    }));
  }
  for (auto& run : runs) EXPECT_TRUE(run.get());
}

TEST(RunAtSite, TellsAFailedCommandFromAFailedLogin) {
  for (const SiteState& site : sites_behind_each_prefix()) {
    const SiteReply reply = run_at_site(site, {"sh", "-c", "echo no >&2; exit 3"}, "x", ample_site_time).value();
    EXPECT_EQ(reply.status, 3);
    EXPECT_EQ(reply.complaint(), "no");
    EXPECT_EQ(run_at_site(site, {"ecos-no-such-command"}, "", ample_site_time).value().status, 127);
  }
  const SiteState closed = site_behind({"sh", "-c", "echo Connection refused >&2; exit 255"});
  EXPECT_THAT(error_of(run_at_site(closed, {"true"}, "", ample_site_time)), testing::HasSubstr("Connection refused"));
  EXPECT_THAT(error_of(run_at_site({}, {"true"}, "", ample_site_time)), testing::HasSubstr("has no Slurm"));
}

TEST(RunAtSite, EndlessOutputEndsTheCommandAndItsChildren) {
  const TempTree tree;
  const std::vector<std::string> argv{"sh", "-c", R"(sleep 1000 & echo $! >"$0"; yes)", tree.path("pid")};
  EXPECT_THAT(error_of(run_at_site(site_behind({"env"}), argv, "", ample_site_time)), testing::HasSubstr("64 MiB"));
  const std::string stat = "/proc/" + read_attribute(tree.path("pid")).value() + "/stat";
  const auto gone = [&] { return read_attribute(stat).value_or(") Z").find(") Z") != std::string::npos; };
  for (const SteadyTime end = after(steady_now(), ample_site_time); !gone();) ASSERT_LT(steady_now(), end);
}

TEST(RunAtSite, GivesUpAtTheTimeout) {
  EXPECT_THAT(error_of(run_at_site(site_behind({}), {"sleep", "1000"}, "", Seconds(0.05))),
              testing::HasSubstr("did not answer within 0.05 s"));
}

}  // namespace
}  // namespace ecos::broker
