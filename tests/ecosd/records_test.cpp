#include <fcntl.h>

#include "ecos/ecosd/records/outbox.hpp"
#include "ecos/ecosd/records/saved_jobs.hpp"
#include "support.hpp"

namespace ecos {
namespace {

Fd folder_at(const std::string& path) { return open_file(path, O_RDONLY | O_DIRECTORY).value(); }

JobRecord record_of(std::int64_t job, const char* date) {
  return {.job = job, .node = "n1", .end = parse_date(date).value()};
}

TEST(RecordFiles, MendATornLineAndRotateOnlyTheirOwn) {
  const TempTree tree({{"n1-2024-01.jsonl", ""}, {"n1-2026-11.jsonl", ""}, {"n2-2024-01.jsonl", ""}});
  const JobRecord record = record_of(1, "2027-01-10");
  ASSERT_TRUE(append_record(folder_at(tree.root()), record, {{24, record.end}}));
  EXPECT_THAT(list_directory(tree.root()),
              testing::ElementsAre("n1-2026-11.jsonl", "n1-2027-01.jsonl", "n2-2024-01.jsonl"));
  tree.write("n1-2027-01.jsonl", "{\"torn");
  for (int attempt = 0; attempt < 2; ++attempt) ASSERT_TRUE(append_record(folder_at(tree.root()), record, {}));
  EXPECT_EQ(read_file(tree.path("n1-2027-01.jsonl"), 9999).value(), "{\"torn\n" + format_record(record));
}

TEST(RecordFiles, DoNotTakeTheClocksWordAlone) {
  const TempTree tree({{"n1-2025-01.jsonl", ""}, {"n1-2026-12.jsonl", ""}});
  const JobRecord record = record_of(1, "2030-01-10");
  ASSERT_TRUE(append_record(folder_at(tree.root()), record, {{24, record.end}}));
  EXPECT_EQ(list_directory(tree.root()).size(), 3);
}

TEST(RecordFiles, StayInsideTheFolder) {
  const TempTree tree({{"shared/x", ""}, {"elsewhere/x", ""}});
  const Fd shared = folder_at(tree.path("shared"));
  std::filesystem::create_directory_symlink(tree.path("elsewhere"), tree.path("shared/.recent"));
  EXPECT_FALSE(post_recent(shared, {.job = 1, .node = "n1"}, false));
  std::filesystem::create_hard_link(tree.path("elsewhere/x"), tree.path("shared/n1-1970-01.jsonl"));
  EXPECT_FALSE(append_record(shared, {.job = 1, .node = "n1"}, {}));
  EXPECT_TRUE(append_record(shared, {.job = 1, .node = "../elsewhere/n1"}, {}));
  EXPECT_THAT(list_directory(tree.path("elsewhere")), testing::ElementsAre("x"));
}

TEST(Outbox, WritesWhatAnEarlierDaemonLeftOnce) {
  const std::string first = format_record(record_of(1, "2027-01-10"));
  const std::string second = format_record(record_of(2, "2027-01-10"));
  const std::string third = format_record(record_of(3, "2027-01-10"));
  const TempTree tree({{"state/outbox/1.json", first},
                       {"run/outbox/2.json", second + second},
                       {"run/outbox/3.json", third + third},
                       {"state/records/n1-2027-01.jsonl", first + second},
                       {"shared/n1-2027-01.jsonl", first + third}});
  const RecordPlaces places(
      {.run_dir = tree.path("run"), .state_dir = tree.path("state"), .jobs = {.shared_records = tree.path("shared")}},
      std::nullopt);
  Outbox outbox(places);
  ASSERT_TRUE(outbox.write_local(places));
  ASSERT_TRUE(outbox.write_shared(places));
  EXPECT_EQ(read_file(tree.path("state/records/n1-2027-01.jsonl"), 9999).value(), first + second + third);
  EXPECT_EQ(read_file(tree.path("shared/n1-2027-01.jsonl"), 9999).value(), first + third + second);
  EXPECT_THAT(list_directory(tree.path("run/outbox")), testing::IsEmpty());
  EXPECT_THAT(list_directory(tree.path("state/outbox")), testing::IsEmpty());
}

TEST(SavedJobs, ReadsVersion1) {
  const auto saved = parse_saved_jobs(R"({"format": "ecos-jobs", "version": 1, "boot_id": "b", "jobs": [
      {"facts": {"job": 3}, "flags": {"ecos": "off"}, "cpus": "0-1", "usage": {"energy": [5, 1, null, null]},
       "shown": {"elapsed": 2, "coarse": true, "energy": [4, 1, null, null]}}]})");
  ASSERT_TRUE(saved) << error_of(saved);
  const Job job = parse_saved_jobs(format_saved_jobs(*saved)).value().jobs.at(0);
  EXPECT_EQ(job.flags.mode, JobMode::off);
  EXPECT_EQ(job.usage.total(), joules(6));
  EXPECT_EQ(job.latest_public().extrapolated, Seconds(2));
}

}  // namespace
}  // namespace ecos
