#include "ecos/reports/records/index.hpp"

#include <fcntl.h>

#include "ecos/reports/records/packed_record.hpp"
#include "ecos/reports/sums/rows.hpp"
#include "support.hpp"

namespace ecos::reports {
namespace {

std::string line_of(std::int64_t job, double energy = 1, const std::string& tag = "") {
  return format_record(
      {.job = job, .tag = tag, .start = Seconds(job * 7 % 10), .end = Seconds(20), .energy_j = joules(energy)});
}

/// "JOB:ENERGY" for each record, and then the complaints.
std::string read_through_index(const TempTree& tree, std::size_t* parsed = nullptr) {
  std::vector<Source> sources;
  sources.push_back({tree.path("r"), open_file(tree.path("r"), O_RDONLY).value()});
  const auto index = RecordIndex::open(tree.path("index"), sources,
                                       {[&](const JobRecord&) { return parsed == nullptr || ++*parsed > 0; }});
  if (!index) return index.error().message;
  std::vector<std::string> found;
  EXPECT_TRUE(index->for_each_id({}, [&](std::span<JobRecord> records) {
    for (const JobRecord& record : records) found.push_back(fmt::format("{}:{}", record.job, record.energy_j->si()));
  }));
  EXPECT_TRUE(index->for_each_complaint([&](const std::string& text) { found.emplace_back(split(text, ':').at(1)); }));
  return join(found, " ");
}

TEST(RecordIndex, FollowsTheFilesWhateverHappensToThem) {
  const TempTree tree({{"r/a.jsonl", line_of(2) + "rubbish\n"}, {"r/b.jsonl", line_of(900) + line_of(2)}});
  const auto append = [&](const std::string& text) { std::ofstream(tree.path("r/a.jsonl"), std::ios::app) << text; };
  EXPECT_EQ(read_through_index(tree), "2:1 900:1 2");

  std::size_t parsed = 0;
  append(line_of(1) + line_of(3).substr(0, 50));
  EXPECT_EQ(read_through_index(tree, &parsed), "1:1 2:1 900:1 2 4");
  EXPECT_EQ(parsed, 1);
  append(line_of(3).substr(50));
  EXPECT_EQ(read_through_index(tree), "1:1 2:1 3:1 900:1 2");

  tree.write("r/.exact/a.exact", line_of(3, 5));
  std::filesystem::remove(tree.path("r/b.jsonl"));
  EXPECT_EQ(read_through_index(tree), "1:1 2:1 3:5 2");
  tree.write("r/a.jsonl", line_of(1, 7) + line_of(4) + line_of(5) + line_of(6));
  EXPECT_EQ(read_through_index(tree), "1:7 3:5 4:1 5:1 6:1");
  std::filesystem::remove(tree.path("index"));
  EXPECT_EQ(read_through_index(tree), "1:7 3:5 4:1 5:1 6:1");
}

TEST(RecordIndex, APackedRecordComesBackWholeOrNotAtAll) {
  const JobRecord record{.job = 4,
                         .name = std::string("a\0b", 3),
                         .notes = {"x", ""},
                         .domain_j = {{"gpu", joules(2)}},
                         .steps = {{.step = "batch", .energy_j = joules(1)}},
                         .control_group = false};
  std::string bytes;
  pack_record(record, bytes);
  JobRecord reused{.het_job = 9, .notes = {"old"}, .survey_saving_j = {{"1%", joules(1)}}};
  ASSERT_TRUE(unpack_record(bytes, reused));
  EXPECT_EQ(format_record(reused), format_record(record));
  for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(unpack_record(bytes.substr(0, size), reused));
}

TEST(Rows, SmallPagesGiveTheSameRowsAndTotals) {
  std::string lines;
  for (std::int64_t job = 1; job <= 40; ++job)
    lines += line_of(job * 3000, static_cast<double>(job), std::to_string(job * 5 % 11));
  const TempTree tree({{"r.jsonl", lines}});
  const Records records = Records::open({}, {.sources = {tree.root()}}).value();
  for (const Key key : {Key::job, Key::tag}) {
    const auto rows_with = [&](std::size_t page_rows) {
      std::string text;
      const Result<Totals> totals = for_each_page(
          records, {{key}},
          [&](std::span<const Row* const> rows, const Totals&) {
            EXPECT_LE(rows.size(), page_rows);
            for (const Row* row : rows)
              text += fmt::format("{} {} {};", row->labels[0], row->jobs, row->sum.energy->si());
          },
          page_rows);
      EXPECT_EQ(totals->all.sum.energy, joules(820));
      EXPECT_EQ(totals->all.jobs, 40);
      return text;
    };
    EXPECT_EQ(rows_with(3), rows_with(100));
  }
}

}  // namespace
}  // namespace ecos::reports
