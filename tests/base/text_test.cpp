#include "ecos/base/text.hpp"

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/parse.hpp"
#include "ecos/config/section.hpp"
#include "ecos/files/files.hpp"
#include "ecos/output/csv.hpp"
#include "ecos/output/table.hpp"
#include "support.hpp"

namespace ecos {
namespace {

using testing::HasSubstr;

TEST(CpuSet, ReadsTheKernelsListsAndWritesRanges) {
  EXPECT_EQ(CpuSet::parse("8,0-3,2\n")->to_string(), "0-3,8");
  EXPECT_EQ(CpuSet::parse("0 128 ")->to_string(), "0,128");
  EXPECT_TRUE(CpuSet::parse("")->empty());
}

TEST(CpuSet, RefusesNonsenseAndHugeRanges) {
  for (const char* text : {"3-1", "a", "-1", "1-", "0-99999999999"}) EXPECT_FALSE(CpuSet::parse(text)) << text;
}

TEST(Parse, ReadsQuantitiesInAnyUnitCaseAndSpacing) {
  EXPECT_EQ(parse_frequency("1.2GHz"), megahertz(1200));
  EXPECT_EQ(parse_frequency(" 800 mhz "), megahertz(800));
  EXPECT_EQ(parse_power("1.5kW"), watts(1500));
  EXPECT_EQ(parse_duration("10ms", Seconds(0.01), Seconds(60)), Seconds(0.01));
  EXPECT_EQ(parse_percent("3 %", 0, 1), 0.03);
}

TEST(Parse, NamesTheCauseAndTheRemedy) {
  EXPECT_EQ(error_of(parse_duration("1000", Seconds(0), Seconds(60))), "\"1000\" needs a unit, such as 1s or 250ms");
  EXPECT_THAT(error_of(parse_duration("2min", Seconds(0.01), Seconds(60))), HasSubstr("from 10 ms to 60 s"));
  EXPECT_THAT(error_of(parse_frequency("1,2GHz")), HasSubstr("with a point"));
  for (const char* text : {"nanW", "infW", "-1W", "1e308kW", "W", "5 volts"}) EXPECT_FALSE(parse_power(text)) << text;
}

TEST(Text, ShowsTheUnknownAsADash) {
  EXPECT_EQ(show(std::optional<Power>()), "-");
  EXPECT_EQ(show_percent(std::nullopt), "-");
  EXPECT_EQ(show_percent(-1e-6), "0.0%");
  EXPECT_EQ(show(Seconds(3725)), "1h02m");
}

TEST(Csv, NamesWhatItCannotReadAndDropsOnlyComments) {
  const CsvTable table =
      parse_csv("title\r\na;b\r\n# note;x\r\n\"1\n2\";\"x\"\"y\"\r\n#VALUE!;3\r\n", "f", "b").value();
  ASSERT_EQ(table.rows.size(), 2);
  EXPECT_THAT(table.rows[0].cells, testing::ElementsAre("1\n2", "x\"y"));
  EXPECT_EQ(table.rows[1].line, 6);
  EXPECT_THAT(error_of(parse_csv("a,b\n1,2\n\"3,4\n5,6\n", "f", "b")), HasSubstr("f:3: a quote"));
}

TEST(Yaml, TakesANoBreakSpaceForASpaceOutsideQuotes) {
  const YamlValue tree = parse_yaml("a:\u00a01\nb:\n\u00a0\u00a0c:\u00a0'x\u00a0y'\n", "f").value();
  EXPECT_EQ(tree.children.at(0).text, "1");
  EXPECT_EQ(tree.children.at(1).children.at(0).text, "x\u00a0y");
}

TEST(Table, AlignsColumnsAndDefusesControlCharacters) {
  Table table({"NAME", ">N"});
  table.add({"\x1b[2J\n", "10"});
  table.add({"żółw", "1"});
  EXPECT_EQ(table.to_string(), "NAME          N\n\\x1b[2J\\x0a  10\nżółw          1\n");
}

TEST(Files, RefusesAnEndlessFile) {
  EXPECT_THAT(error_of(read_file("/dev/zero", 1U << 20U)), HasSubstr("limit of 1 MiB"));
}

TEST(Files, ReplacingFollowsNoLink) {
  const TempTree tree({{"victim", "old"}, {"other", ""}});
  std::filesystem::create_symlink(tree.path("victim"), tree.path("file"));
  std::filesystem::create_symlink(tree.path("victim"), tree.path("file.new"));
  ASSERT_TRUE(replace_file(tree.path("file"), "new", Survive::crash));
  EXPECT_EQ(read_attribute(tree.path("victim")), "old");
  EXPECT_EQ(read_attribute(tree.path("file")), "new");
}

}  // namespace
}  // namespace ecos
