#include "ecos/sim/model/rate_trace.hpp"

#include <numeric>

#include "support.hpp"

namespace ecos::sim {
namespace {

auto rates_near(const std::vector<double>& rates) { return testing::Pointwise(testing::DoubleNear(1e-9), rates); }

TEST(RateTrace, IsInstructionsPerIntervalWithAMeanOfOne) {
  EXPECT_THAT(*parse_rate_trace("time_s,interval_s,instructions\n0.2,0.2,100\n0.6,0.4,600\n", "t"),
              rates_near({0.5, 1.5}));
  EXPECT_THAT(*parse_rate_trace("A title\r\nInterval_s;Instructions\r\n0,2;100\r\n\r\n0,4;6e2\r\n", "t"),
              rates_near({0.5, 1.5}));
}

TEST(RateTrace, TakesTheFirstNodeAndARowsLengthFromItsCycles) {
  EXPECT_THAT(*parse_rate_trace("node,time_s,clock_mhz,instructions,cycles\n"
                                "b,10,2000,1e10,2e10\n"
                                "a,10,2000,9e10,2e10\n"
                                "b,21,2000,3e10,6e10\n"
                                "b,70,1000,4e10,1e10\n",
                                "t"),
              rates_near({0.5, 0.5, 2}));
}

TEST(RateTrace, ErrorsNameThePlaceAndTheCause) {
  for (const auto& [text, error] : std::map<std::string, std::string>{
           {"", "t:1: no header row with a column instructions"},
           {"instructions,cycles\n1,1\n", "t: the header does not tell a row's length"},
           {"instructions,interval_s\n", "t: no rows"},
           {"instructions,interval_s\n5,1\n5,0\n", "t:3: interval_s: \"0\" is not a number"},
           {"instructions,interval_s\nnan,1\n", "t:2: instructions: \"nan\" is not a number"},
           {"instructions,interval_s\n5\n", "t:2: interval_s: \"\" is not a number"},
           {"instructions,interval_s\n5,1,5\n", "t:2: the row has more cells than the header"},
           {"node,instructions,interval_s\na,5,1\n,5,1\n", "t:3: node: the cell is empty"}}) {
    EXPECT_THAT(error_of(parse_rate_trace(text, "t")), testing::StartsWith(error));
  }
  const TempTree tree({{"big.csv", "instructions,interval_s\n5,1" + std::string(max_rate_trace_bytes, '\n')}});
  EXPECT_THAT(error_of(load_rate_trace(tree.path("big.csv"))), testing::HasSubstr("larger than"));
}

TEST(RateTrace, ReadsTheMeasuredTraces) {
  const std::string folder = ECOS_SOURCE_DIR "/../shared/data/traces";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "the measured traces are not here";
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const auto rates = load_rate_trace(file.path());
    ASSERT_EQ(error_of(rates), "(no error)");
    EXPECT_NEAR(std::accumulate(rates->begin(), rates->end(), 0.0), static_cast<double>(rates->size()), 1e-6);
  }
  // This steady program's first row holds nearly twice the others' instructions.
  EXPECT_THAT(*load_rate_trace(folder + "/ear-npb-bt.csv"), testing::Each(testing::DoubleNear(1, 0.1)));
}

}  // namespace
}  // namespace ecos::sim
