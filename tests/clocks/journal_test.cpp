#include "ecos/clocks/journal.hpp"

#include "support.hpp"

namespace ecos {
namespace {

using Kind = JournalEntry::Kind;

constexpr std::string_view version_1 = "ecos-journal 1 boot\ncap 0,28 2600000 1200000 1400000\nprobe 1 2000000\nend\n";

std::vector<JournalEntry> sample_entries() {
  return {{Kind::cap, {0, 28}, megahertz(2600), {megahertz(1200), megahertz(1400)}},
          {Kind::probe, {1}, megahertz(2000), {}}};
}

TEST(Journal, ReadsAndWritesVersion1) {
  EXPECT_EQ(format_journal("boot", sample_entries()), version_1);
  const auto journal = parse_journal(version_1);
  EXPECT_TRUE(journal->complete);
  EXPECT_EQ(journal->entries, sample_entries());
}

TEST(Journal, NoTruncationPassesForWholeOrYieldsAWrongEntry) {
  for (std::size_t length = 0; length < version_1.size(); ++length) {
    const auto journal = parse_journal(version_1.substr(0, length));
    EXPECT_FALSE(journal->complete);
    EXPECT_THAT(journal->entries, testing::IsSubsetOf(sample_entries()));
  }
}

TEST(Journal, RefusesALaterVersion) {
  EXPECT_THAT(error_of(parse_journal("ecos-journal 2 boot\n")), testing::HasSubstr("later ECOS"));
}

TEST(Journal, FallsBackOnTheSpareCopyButNotAcrossABoot) {
  const TempTree tree;
  const auto journal = Journal::open(tree.path("run"), tree.path("state"));
  const std::vector<JournalEntry> baselines{{Kind::baseline, {0}, megahertz(2600), {}}};
  ASSERT_TRUE(journal->write_spare(baselines));
  EXPECT_EQ(journal->recover()->entries, baselines);
  tree.write("run/journal", std::string(version_1));
  EXPECT_TRUE(journal->recover()->entries.empty());
}

}  // namespace
}  // namespace ecos
