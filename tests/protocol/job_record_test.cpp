#include "ecos/protocol/jobs/job_record.hpp"

#include <random>

#include "ecos/protocol/jobs/job_messages.hpp"
#include "ecos/protocol/jobs/job_summary.hpp"
#include "ecos/protocol/jobs/record_folders.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"
#include "ecos/protocol/messages.hpp"
#include "support.hpp"

namespace ecos {
namespace {

// Every later release must read this.
constexpr std::string_view record_version_1 =
    R"({"format":"ecos-job","version":1,"cluster":"c","job":7,"restart":0,"het_job":null,"array_job":5,"array_task":2,)"
    R"("partition":"p","account":"a","uid":1000,"user":"u","name":"n\"1","tag":"t","nodes":2,"node":"n1",)"
    R"("node_type":"x","node_cores":8,"cores":4,"cpus":"0-3","start":100.5,"end":200.5,"state":"ended",)"
    R"("exit_status":0,"energy_j":9000.0,"scope":"package+dram","package_j":8000.0,"dram_j":1000.0,)"
    R"("apportioned":true,"gaps":false,"coarse":false,"mode":"on","max_slowdown":0.03,"touched":true,"active_s":400.0,)"
    R"("capped_s":300.0,"memory_bound_s":400.0,"clock_hz":1500000000.0,"estimated_saving_j":1000.0,)"
    R"("estimated_slowdown":0.02,"why_untouched":"","notes":["one","two"]})"
    "\n";

TEST(JobRecord, ReadsAndWritesVersion1) {
  const JobRecord record = parse_record(record_version_1).value();
  EXPECT_EQ(record.name, "n\"1");
  EXPECT_EQ(record.energy_j, joules(9000));
  EXPECT_EQ(record.het_job, std::nullopt);
  EXPECT_EQ(record.progress_measure, std::nullopt);
  EXPECT_THAT(format_record(record),
              testing::StartsWith(std::string(record_version_1.substr(0, record_version_1.size() - 2)) + ','));
}

TEST(JobRecord, IgnoresNewFieldsAndRefusesNewVersions) {
  EXPECT_EQ(parse_record(R"({"later":{"job":[1,{}]},"job":3,"version":1,"format":"ecos-job"})")->job, 3);
  EXPECT_THAT(error_of(parse_record(R"({"format":"ecos-job","version":2,"job":"x"})")), testing::HasSubstr("newer"));
  EXPECT_THAT(error_of(parse_record(R"({"format":"ecos-job","version":1,"job":"x"})")), testing::HasSubstr("\"job\""));
}

TEST(JobRecord, KeepsStepsAndDomainsOfAnyName) {
  JobRecord record = parse_record(record_version_1).value();
  EXPECT_EQ(record.energy_by_domain(), (NamedEnergy{{"dram", joules(1000)}, {"package", joules(8000)}}));
  record.domain_j = {{"fans", joules(5)}, {"job", joules(6)}};
  record.steps = {{.step = "batch", .energy_j = joules(2)}, {.step = "0", .exit_status = 3}};
  EXPECT_EQ(parse_record(format_record(record)), record);
  const auto later =
      parse_record(R"({"steps":[{"new":{"step":1},"step":"4"}],"job":3,"version":1,"format":"ecos-job"})");
  EXPECT_EQ(later.value().steps.at(0).step, "4");
}

TEST(JobRecord, HasRoomForAllItsSteps) {
  JobRecord record = parse_record(record_version_1).value();
  record.name = record.tag = std::string(256, '\1');
  const StepRecord step{"4294967289",
                        9999999,
                        Seconds(1798274799.360958),
                        Seconds(1234567.123456),
                        255,
                        joules(12345678901.123455),
                        joules(-1234567890.123456),
                        0.123456};
  record.steps.assign(most_listed_steps + 1, step);
  EXPECT_LT(format_record(record).size(), max_record_bytes - 4096);
}

TEST(JobId, IsReadAndWrittenAsSlurmDoes) {
  for (const char* text : {"60", "60_5", "60+1", "60.2", "60_0.batch", "60+1.0"})
    EXPECT_EQ(parse_job_id(text).value().to_string(), text);
  for (const char* text : {"", "0", "-1", "60_", "60_[1-3]", "60+1_2", "60++1", "60.", "60.x", "_5", "4294967296"})
    EXPECT_THAT(error_of(parse_job_id(text)), testing::HasSubstr("60_5")) << text;
  const auto names = [](const char* text, const JobRecord& record) { return parse_job_id(text).value().names(record); };
  const JobRecord task{.job = 63, .array_job = 60, .array_task = 5};
  const JobRecord component{.job = 61, .het_job = 60};
  EXPECT_TRUE(names("60", task) && names("63", task) && names("60_5", task) && names("60+1", component));
  EXPECT_FALSE(names("60_4", task) || names("60+3", task) || names("60+0", component) || names("60_1", component));
}

TEST(JobSummary, IsPartialWhereANodesRecordEndsEarlyOrIsAnEstimate) {
  std::array records{parse_record(record_version_1).value(), parse_record(record_version_1).value()};
  records[1].node = "n2";
  const auto partial = [&] { return parse_json(job_summary(7, records, 2, "", ReportFormat::json))["partial"]; };
  records[1].state = "running";
  records[1].end -= Seconds(2);
  EXPECT_EQ(partial(), false);
  records[0].extrapolated_s = Seconds(20);
  EXPECT_EQ(partial(), true);
  records[0].extrapolated_s.reset();
  records[1].end -= Seconds(50);
  EXPECT_EQ(partial(), true);
}

TEST(JobRecord, ABadLineIsNamedAndSkipped) {
  const std::string good(record_version_1);
  const TempTree tree({{"a.jsonl", "\xEF\xBB\xBF" + good + good.substr(0, 99) + "\r\n\n" + good}, {"notes.txt", "x"}});
  int records = 0;
  std::vector<std::string> complaints;
  ASSERT_TRUE(for_each_record(
      tree.root(), [&](const JobRecord&) { ++records; }, [&](const std::string& text) { complaints.push_back(text); }));
  EXPECT_EQ(records, 2);
  EXPECT_THAT(complaints, testing::ElementsAre(testing::HasSubstr("a.jsonl:2: ")));
}

TEST(RecordSum, KeepsTheUnknownUnknown) {
  RecordSum sum;
  sum.add({.job = 1});
  EXPECT_EQ(sum.energy, std::nullopt);
  JobRecord record = parse_record(record_version_1).value();
  sum.add(record);
  EXPECT_EQ(sum.estimated_saving_share(), 0.1);
  EXPECT_EQ(sum.describe_scope(), "package+dram, apportioned, with gaps");
  record.scope = "node";
  record.estimated_saving_j.reset();
  sum.add(record);
  EXPECT_EQ(sum.scope, "mixed");
  EXPECT_EQ(sum.estimated_saving(), std::nullopt);
}

TEST(JobSummary, SaysWhatItCovers) {
  const std::array records{parse_record(record_version_1).value()};
  EXPECT_THAT(job_summary(7, records, 4, "why", ReportFormat::summary),
              testing::AllOf(testing::HasSubstr("on 1 of 4 nodes"), testing::HasSubstr("left out: why"),
                             testing::HasSubstr("10.0% of the energy saved")));
  EXPECT_EQ(job_summary(7, records, 4, "why", ReportFormat::none), "ecos:   note: one\necos:   note: two");
}

/// Replaces, drops or repeats a few pieces of a valid message.
std::string mutate(std::string text, std::mt19937& random) {
  constexpr auto pieces = std::to_array<std::string_view>(
      {"null", "-1", "1e999", "1e300", "[", "{", "}", "\"", "\\", "\xFF", "true", ",", "\"0-99999\"", "[[[[", ":"});
  for (std::size_t edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t colon = text.find(':', random() % text.size());
    const bool whole_value = colon != std::string::npos && random() % 2 == 0;
    const std::size_t place = whole_value ? colon + 1 : random() % text.size();
    const std::size_t length = whole_value ? text.find_first_of(",}", place) - place : random() % 4;
    text.replace(place, length, pieces.at(random() % pieces.size()));
  }
  return text;
}

TEST(Messages, SurviveFuzzing) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test must repeat.
  std::mt19937 random(1);
  const StepStart start{.facts = {.job = 1, .name = "x"}, .job_cores = {0, 1}, .flags = {JobMode::off, 0.05, "t"}};
  const std::string request = encode_request({"step_start", start});
  const std::string line =
      format_record({.job = 1, .domain_j = {{"gpu", joules(1)}}, .gpus = {"a"}, .steps = {{"0"}, {"1"}}});
  int taken = 0;
  for (int round = 0; round < 3000; ++round) {
    const auto decoded = decode_request(mutate(request, random)).and_then([](const Request& each) {
      return decode<StepStart>(each.body);
    });
    if (decoded) {
      ++taken;
      EXPECT_LE(decoded->flags.max_slowdown.value_or(0), 0.5);
    }
    if (const auto record = parse_record(mutate(round % 2 == 0 ? line : std::string(record_version_1), random))) {
      EXPECT_TRUE(parse_record(format_record(*record)));
    }
  }
  EXPECT_GT(taken, 30);
  EXPECT_LT(taken, 2900);
}

}  // namespace
}  // namespace ecos
