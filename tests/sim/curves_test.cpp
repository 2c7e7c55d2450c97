#include "ecos/sim/score/curves.hpp"

#include "ecos/output/csv.hpp"
#include "support.hpp"

namespace ecos::sim {
namespace {

using testing::HasSubstr;

constexpr std::string_view header =
    "curve,cpu,cores,sockets,clock_mhz,seconds,instructions,cycles,package_w,dram_w,memory_gb\n";

std::string error_for(std::string_view rows) {
  return error_of(parse_curves(std::string(header) + std::string(rows), "c.csv"));
}

TEST(Curves, GiveTheOracleAndTheThreeStallAssumptions) {
  const Curve curve =
      parse_curves(std::string(header) + "a,x,1,1,1000,10.2,1e10,0,60,10,1\na,x,1,1,2000,10,1e10,0,90,10,1\n", "")
          ->front();
  EXPECT_EQ(curve.oracle(0.01), 0U);
  EXPECT_NEAR(curve.saving(curve.oracle(0.03)), 1 - 0.7 * 1.02, 1e-9);
  EXPECT_NEAR(curve.stall_ratio(0, Stalls::tight), 1 - 0.95 * 1.02 / 2, 1e-9);
  EXPECT_NEAR(curve.stall_ratio(0, Stalls::loose), 1 - 0.35 / 2, 1e-9);
  EXPECT_NEAR(curve.stall_ratio(1, Stalls::hidden), 0.025, 1e-9);
}

TEST(Curves, ReadAsASpreadsheetSavesThem) {
  const auto curves = parse_curves(
      "\xEF\xBB\xBFMy sweep;;\r\nSeconds;Curve;cores;sockets;Clock MHz;instructions;package_w\r\n\r\n"
      "10,5;\"a;b\";1;1;1000;1E+10; 60 \r\n10;\"a;b\";1;1;2000;1E+10;90\r\n;;;;;;\r\n",
      "");
  ASSERT_TRUE(curves) << error_of(curves);
  EXPECT_EQ(curves->front().name, "a;b");
  EXPECT_NEAR(curves->front().slowdown(1), 0.05, 1e-9);
}

TEST(Curves, TakeASweepOfTheUncoreBesideTheCores) {
  const std::string rows =
      "curve,cores,sockets,clock_mhz,uncore_mhz,seconds,instructions,package_w\n"
      "a,1,1,2000,2400,10,1e10,100\na,1,1,1000,2400,20,1e10,60\na,1,1,2000,default,10,1e10,99\n"
      "a,1,1,2000,1200,11,1e10,70\na,1,1,2000,1800,10.1,1e10,85\n";
  const Curve curve = parse_curves(rows, "")->front();
  EXPECT_EQ(curve.points.size(), 2U);
  EXPECT_NEAR(curve.uncore_saving(curve.uncore_oracle(0.03)), 1 - 0.85 * 1.01, 1e-9);
  EXPECT_THAT(error_of(parse_curves(rows + "a,1,1,1000,800,30,1e10,50\n", "c.csv")),
              HasSubstr("no row for an uncore at 0.80 GHz"));
}

TEST(Curves, ErrorsNameTheLineAndTheColumn) {
  EXPECT_THAT(error_for("a,x,1,1,2.8,10,1,0,90,10,1\n"), HasSubstr("c.csv:2: clock_mhz: \"2.8\""));
  EXPECT_THAT(error_for("a,x,1,1,2800,10,5,1,0,90,10,1\n"), HasSubstr("c.csv:2: the row does not match"));
  EXPECT_THAT(error_for("a,x,1,1,2800,10,1,0,90,10,1\n"), HasSubstr("one clock only"));
  EXPECT_THAT(error_for("a,x,1,1,2800,10,1,0,90,10,1\na,x,1,1,2800,10,1,0,90,10,1\n"),
              HasSubstr("c.csv:3: \"a\" already has"));
  EXPECT_THAT(error_of(parse_curves("curve,cores\n", "c.csv")), HasSubstr("no column sockets"));
}

TEST(Csv, TextStaysTextInASpreadsheet) {
  EXPECT_EQ(csv_line(std::array{csv_text("=1+1"), csv_text(" @x"), csv_text("a,\"b\"\n")}),
            "'=1+1,' @x,\"a,\"\"b\"\"\\x0a\"\n");
}

}  // namespace
}  // namespace ecos::sim
