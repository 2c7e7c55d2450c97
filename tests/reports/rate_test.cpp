#include "ecos/reports/sums/rate.hpp"

#include "ecos/base/time.hpp"
#include "support.hpp"

namespace ecos::reports {
namespace {

Rate series(const std::string& text, RateKind kind = RateKind::price, const std::optional<std::string>& column = {}) {
  Result<Rate> rate = parse_rate_file(text, "f", column, kind, {});
  EXPECT_TRUE(rate) << error_of(rate);
  return rate.value_or(Rate({}, "", ""));
}

std::pair<double, double> mean(const Rate& rate, const char* from, const char* to) {
  const Rate::Mean mean = rate.over(*parse_date(from), *parse_date(to));
  return {std::round(mean.value * 1e6) / 1e6, mean.covered};
}

TEST(Rate, ConstantsComeInTheUsualUnits) {
  const auto value = [](const char* text, RateKind kind) {
    return Rate::load({text}, kind, {}).value().over(Seconds(0), Seconds(9)).value;
  };
  for (const char* text : {"0.25EUR/kWh", "250 EUR/MWh", "€0.25/kWh", " 0.25 eur / kwh"})
    EXPECT_DOUBLE_EQ(value(text, RateKind::price), 0.25);
  for (const char* text : {"300g/kWh", "0.3 kg/kWh", "300gCO2eq/kWh", "300 g CO2/kWh", "0.3t/MWh"})
    EXPECT_DOUBLE_EQ(value(text, RateKind::carbon), 0.3);
  for (const char* text : {"0,25EUR/kWh", "0.25", "0.25EUR", "0.25/kWh"})
    EXPECT_THAT(error_of(Rate::load({text}, RateKind::price, {})), testing::HasSubstr("0.25EUR/kWh")) << text;
}

TEST(Rate, AZoneInAHeadingOrACellCounts) {
  for (const char* text : {"time (UTC+1),price (EUR/kWh)\n2019-01-10 11:00,1\n2019-01-10 12:00,3\n",
                           "time (GMT-03:30),price (EUR/kWh)\n2019-01-10 06:30,1\n2019-01-10 07:30,3\n",
                           "time,price (EUR/kWh)\n2019-01-10 11:00 (CET),1\n2019-01-10 13:00 (UTC+2),3\n",
                           "spreadsheet time,price (EUR/kWh)\n2019-01-10 10:00,1\n2019-01-10 11:00,3\n"})
    EXPECT_EQ(mean(series(text), "2019-01-10 10:00", "2019-01-10 12:00"), std::pair(2.0, 1.0)) << text;
  EXPECT_THAT(error_of(parse_rate_file("time,EUR/kWh\n2019-01-10 11:00 (PST),1\n", "f", {}, RateKind::price, {})),
              testing::HasSubstr("f:2: \"(PST)\" is no zone"));
}

TEST(Rate, AMarkForThousandsIsNotTakenForADecimalOne) {
  for (const char* text :
       {"time\tEUR/MWh\n2019-01-10\t1,000\n2019-01-11\t999.5\n", "time;EUR/MWh\n2019-01-10;1.000\n2019-01-11;999,5\n"})
    EXPECT_THAT(error_of(parse_rate_file(text, "f", {}, RateKind::price, {})), testing::HasSubstr("for thousands"));
}

TEST(Rate, AStrayQuoteHidesNoRow) {
  const std::string top = "time,EUR/kWh,note\n2019-01-10 10:00,1,\"peak\n";
  const std::string stray = top + "2019-01-10 11:00,3,\n2019-01-10 12:00,3,peak\"\n";
  EXPECT_THAT(error_of(parse_rate_file(stray, "f", {}, RateKind::price, {})), testing::HasSubstr("f:2: a quote"));
  const std::string two_lines = top + "hour, as usual\"\n2019-01-10 11:00,3,\n";
  EXPECT_EQ(mean(series(two_lines), "2019-01-10 10:00", "2019-01-10 12:00"), std::pair(2.0, 1.0));
}

TEST(Rate, EuropeanPricesFollowTheChangesOfTheClock) {
  const Rate rate = series(R"csv("MTU (CET/CEST)","Day-ahead Price [EUR/MWh]","Currency","BZN|XX"
"31.03.2024 01:00 - 31.03.2024 02:00","1000","EUR"
"31.03.2024 02:00 - 31.03.2024 03:00","",""
"31.03.2024 03:00 - 31.03.2024 04:00","-3000","EUR"
"27.10.2024 01:00 - 27.10.2024 02:00","-","EUR"
"27.10.2024 02:00 - 27.10.2024 03:00","4000","EUR"
"27.10.2024 02:00 - 27.10.2024 03:00","8000","EUR"
)csv");
  EXPECT_EQ(rate.currency(), "EUR");
  EXPECT_EQ(mean(rate, "2024-03-31 00:00", "2024-03-31 02:00"), std::pair(-1.0, 1.0));
  EXPECT_EQ(mean(rate, "2024-10-26 23:00", "2024-10-27 01:00"), std::pair(2.0, 0.5));
  EXPECT_EQ(mean(rate, "2024-10-27 01:00", "2024-10-27 02:00"), std::pair(8.0, 1.0));
  EXPECT_EQ(rate.gaps_within(*parse_date("2024-03-31"), *parse_date("2024-10-27 02:00")).size(), 1);
}

TEST(Rate, TheColumnIsTheFirstThatIsNoForecastUnlessNamed) {
  const std::string text =
      "Datetime (UTC),Zone,Forecast (gCO2/kWh),Carbon intensity gCO₂eq/kWh (direct),Carbon intensity gCO₂eq/kWh (Life "
      "cycle)\n"
      "2024-01-01 00:00:00,XX,1,100,200\n2024-01-01 01:00:00,XX,1,300,400\n";
  EXPECT_EQ(mean(series(text, RateKind::carbon), "2024-01-01 00:00", "2024-01-01 02:00").first, 0.2);
  EXPECT_EQ(mean(series(text, RateKind::carbon, "life"), "2024-01-01 00:00", "2024-01-01 02:00").first, 0.3);
}

TEST(Rate, MissingRowsAreAGapAndTheOrderDoesNotMatter) {
  const Rate rate = series(
      "\xEF\xBB\xBFtime;CHF/kWh\r\n2024-01-01 05:00;1,5\r\n2024-01-01 02:00;1,5\r\n2024-01-01 01:00;1,5\r\n2024-01-01 "
      "00:00;1,5\r\n");
  EXPECT_EQ(mean(rate, "2024-01-01 00:00", "2024-01-01 08:00"), std::pair(0.75, 0.5));
  EXPECT_EQ(mean(series("from,to,price_usd_per_kwh\n2024-01-01,2025-01-01,2\n"), "2024-06-01", "2024-07-01"),
            std::pair(2.0, 1.0));
}

TEST(Rate, ABadFileIsRefusedWithItsLine) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"time,price\n2024-01-01,1\n", "f:1: no header row"},
           {"time,EUR/kWh\n2024-01-01,1\n2024-01-02,0,25\n", "f:3: \"2024-01-02,0,25\" is not a possible value"},
           {"time,EUR/kWh\n2024-01-01,1\n1/2/2024,1\n", "f:3: \"1/2/2024\" may begin with the day or the month"},
           {"time,EUR/kWh\n2024-01-01,1\n2024-01-01,2\n", "f:3: line 2 has another value"}})
    EXPECT_THAT(error_of(parse_rate_file(text, "f", {}, RateKind::price, {})), testing::HasSubstr(message));
}

}  // namespace
}  // namespace ecos::reports
