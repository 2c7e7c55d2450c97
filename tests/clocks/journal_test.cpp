#include "ecos/clocks/journal.hpp"

#include "support.hpp"

namespace ecos {
namespace {

using Kind = JournalEntry::Kind;

constexpr std::string_view version_1 = "ecos-journal 1 boot\ncap 0,28 2600000 1200000 1400000\nprobe 1 2000000\nend\n";

constexpr std::string_view version_2 =
    "ecos-journal 2 boot\ncap core 0,28 2600000 1200000 1400000\nprobe core 1 2000000\n"
    "cap uncore/package_00_die_00 0-3 2400000 1800000\nend\n";

std::vector<JournalEntry> sample_entries() {
  return {{Kind::cap, {{0, 28}}, megahertz(2600), {megahertz(1200), megahertz(1400)}},
          {Kind::probe, {{1}}, megahertz(2000), {}},
          {Kind::cap, {CpuSet::range(0, 4), Knob::uncore, "package_00_die_00"}, megahertz(2400), {megahertz(1800)}}};
}

TEST(Journal, WritesVersion2AndReadsBoth) {
  std::vector<JournalEntry> entries = sample_entries();
  EXPECT_EQ(format_journal("boot", entries), version_2);
  EXPECT_EQ(parse_journal(version_2)->entries, entries);
  entries.pop_back();
  EXPECT_EQ(parse_journal(version_1)->entries, entries);
  EXPECT_TRUE(parse_journal(version_1)->complete && parse_journal(version_2)->complete);
}

TEST(Journal, NoTruncationPassesForWholeOrYieldsAWrongEntry) {
  for (const std::string_view text : {version_1, version_2}) {
    for (std::size_t length = 0; length < text.size(); ++length) {
      const auto journal = parse_journal(text.substr(0, length));
      EXPECT_FALSE(journal->complete);
      EXPECT_THAT(journal->entries, testing::IsSubsetOf(sample_entries()));
    }
  }
}

TEST(Journal, NamesNoFileOutsideTheUncoresFolder) {
  const auto journal = parse_journal("ecos-journal 2 boot\ncap uncore/uncore00/../../x 0 2400000 1800000\nend\n");
  EXPECT_TRUE(journal->entries.empty());
  EXPECT_FALSE(journal->complete);
}

TEST(Journal, RefusesALaterVersion) {
  EXPECT_THAT(error_of(parse_journal("ecos-journal 3 boot\n")), testing::HasSubstr("later ECOS"));
}

TEST(Journal, FallsBackOnTheSpareCopyButNotAcrossABoot) {
  const TempTree tree;
  const auto journal = Journal::open(tree.path("run"), tree.path("state"));
  const std::vector<JournalEntry> baselines{{Kind::baseline, {{0}}, megahertz(2600), {}}};
  journal->write_spare(baselines);
  while (!exists(tree.path("state/baselines"))) std::this_thread::yield();
  EXPECT_EQ(journal->recover()->entries, baselines);
  tree.write("run/journal", std::string(version_1));
  EXPECT_TRUE(journal->recover()->entries.empty());
}

}  // namespace
}  // namespace ecos
