#include "ecos/broker/shell/shell.hpp"

#include <future>

#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"
#include "support.hpp"

namespace ecos::broker {
namespace {

constexpr Seconds ample_site_time(120);

Shell site_behind(Words prefix) { return {std::move(prefix), ample_site_time}; }

/// The third joins its words for a shell and greets the user, as an ssh login does.
std::vector<Shell> sites_behind_each_prefix() {
  return {site_behind({}), site_behind({"env", "X=1"}),
          site_behind({"sh", "-c", R"(printf Welcome; exec sh -c "$*")", "login"}), site_behind({"bash", "-c"})};
}

TEST(RunAtSite, WordsArriveAsTheyAre) {
  const std::vector<std::string> texts{"two words", "", "it's", "\"$HOME\"", "$(echo x)", "a\nb", "*", "\\", "; é"};
  std::vector<std::string> argv{"printf", "<%s>"};
  std::string expected;
  for (const std::string& text : texts) expected += '<' + argv.emplace_back(text) + '>';
  for (const Shell& site : sites_behind_each_prefix()) {
    EXPECT_EQ(site.run(argv, "").value().out, expected);
  }
}

TEST(RunAtSite, InputIsAnyBytesAndThreadsDoNotMix) {
  std::string bytes = "-n";
  for (int i = 0; i < 200'000; ++i) bytes += static_cast<char>(i * 49 % 256);
  std::vector<std::future<bool>> runs;
  for (const Shell& site : sites_behind_each_prefix()) {
    runs.push_back(std::async(std::launch::async, [site, &bytes] {
      return site.run({"cat"}, bytes).value().out == bytes && site.run({"true"}, bytes).value().status == 0 &&
             site.run({"cat"}, "").value().out.empty();
    }));
  }
  for (auto& run : runs) EXPECT_TRUE(run.get());
}

TEST(RunAtSite, TellsAFailedCommandFromAFailedLogin) {
  for (const Shell& site : sites_behind_each_prefix()) {
    const Reply reply = site.run({"sh", "-c", "echo no >&2; exit 3"}, "x").value();
    EXPECT_EQ(reply.status, 3);
    EXPECT_EQ(reply.complaint(), "no");
    EXPECT_EQ(site.run({"ecos-no-such-command"}, "").value().status, 127);
  }
  const Shell closed = site_behind({"sh", "-c", "echo Connection refused >&2; exit 255"});
  EXPECT_THAT(error_of(closed.run({"true"}, "")), testing::HasSubstr("Connection refused"));
}

TEST(RunAtSite, EndlessOutputEndsTheCommandAndItsChildren) {
  const TempTree tree;
  const std::vector<std::string> argv{"sh", "-c", R"(sleep 1000 & echo $! >"$0"; yes)", tree.path("pid")};
  EXPECT_THAT(error_of(site_behind({"env"}).run(argv, "")), testing::HasSubstr("64 MiB"));
  const std::string stat = "/proc/" + read_attribute(tree.path("pid")).value() + "/stat";
  const auto gone = [&] { return read_attribute(stat).value_or(") Z").find(") Z") != std::string::npos; };
  for (const SteadyTime end = after(steady_now(), ample_site_time); !gone();) ASSERT_LT(steady_now(), end);
}

TEST(RunAtSite, GivesUpAtTheTimeout) {
  EXPECT_THAT(error_of(Shell{{}, Seconds(0.05)}.run({"sleep", "1000"})),
              testing::HasSubstr("did not answer within 0.05 s"));
}

}  // namespace
}  // namespace ecos::broker
