#include "ecos/broker/history/import.hpp"

#include <algorithm>
#include <filesystem>

#include "ecos/base/json.hpp"
#include "ecos/broker/history/writer.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/jobs/record_folders.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t shown_import_complaints = 20;

bool holds_records(std::string_view head) {
  return std::ranges::any_of(words(head, "\n"), [](std::string_view line) {
    return trim(line).starts_with('{') && peek_record_field(line, R"("format":)").starts_with("ecos-");
  });
}

class Importer {
 public:
  Importer(HistoryWriter& history, const ImportOptions& options) : history_(history), options_(options) {}

  std::size_t added = 0;
  std::size_t known = 0;
  std::size_t skipped = 0;
  std::string kind = "ECOS records";

  Result<> read(const std::string& source) {
    name_ = printable(source);
    std::error_code ignored;
    ECOS_TRY(std::filesystem::is_directory(source, ignored) ? read_folder(source) : read_file(source));
    if (added + known == 0 && skipped > 0) return bad_input("{}: no job in it could be read", name_);
    if (nameless_) note("it names no cluster, so it counts only where there is one site; give --cluster");
    return {};
  }

 private:
  void note(std::string_view text) const { fmt::print(stderr, "ecos-broker: {}: {}\n", name_, text); }

  void complain(const std::string& complaint) {
    if (++skipped <= shown_import_complaints) fmt::print(stderr, "ecos-broker: skipped {}\n", complaint);
  }

  Result<> read_folder(const std::string& folder) {
    std::string_view line;
    const auto keep_line = [&](std::string_view next) { return !(line = next).empty(); };
    ECOS_TRY(as_input(for_each_record(
        folder, [&](const JobRecord& record) { add_record(record, line); },
        [this](const std::string& complaint) { complain(complaint); }, keep_line)));
    if (added + known + skipped > 0) return {};
    return bad_input("{}: no ECOS records (*.jsonl) in this folder; name sacct files one by one", name_);
  }

  Result<> read_file(const std::string& path) {
    const auto dump = ECOS_TRY(Dump::open(path));
    if (!holds_records(dump->head())) {
      kind = "sacct";
      return parse_sacct(
          *dump, [this](const SacctJob& job) { add_job(job); },
          [this](const std::string& complaint) { complain(complaint); });
    }
    for (std::string line; dump->read_line(line);) {
      if (trim(line).empty()) continue;
      const Result<JobRecord> record = parse_record(line);
      if (record) add_record(*record, line);
      if (!record) complain(fmt::format("{}:{}: {}", name_, dump->line_number(), record.error().message));
    }
    return dump->outcome();
  }

  void add_record(const JobRecord& record, std::string_view line) {
    if (!record.idle()) ++(history_.add(record, line) ? added : known);
  }

  void add_job(SacctJob job) {
    if (job.cluster.empty()) job.cluster = options_.cluster;
    if ((job.name.ends_with('+') || job.cluster.ends_with('+') || job.queue.partition.ends_with('+')) &&
        !std::exchange(cut_, true)) {
      note(fmt::format("sacct seems to have cut off names, as that of job {}; they will match nothing, so use sacct -P",
                       printable(job.queue.id)));
    }
    if (job.energy && job.elapsed && job.nodes > 0 && !is_possible_energy(*job.energy, job.nodes, *job.elapsed)) {
      if (++impossible_ <= shown_import_complaints)
        note(fmt::format("job {} cannot have used {} in {}, so it is kept without its energy", printable(job.queue.id),
                         show(job.energy), show(job.elapsed)));
      job.energy.reset();
    }
    nameless_ = nameless_ || job.cluster.empty();
    ++(history_.add(job, options_.scope) ? added : known);
  }

  HistoryWriter& history_;
  const ImportOptions& options_;
  std::string name_;
  std::size_t impossible_ = 0;
  bool nameless_ = false;
  bool cut_ = false;
};

}  // namespace

Result<int> run_import(const ImportOptions& options) {
  const auto history = ECOS_TRY(HistoryWriter::open(options.database, HistoryWriter::Way::on_a_copy));
  Table table({"SOURCE", "KIND", ">ADDED", ">KNOWN", ">SKIPPED"});
  Json sources = Json::array();
  int status = 0;
  for (const std::string& source : options.sources) {
    Importer importer(*history, options);
    if (const Result<> read = history->transaction([&] { return importer.read(source); }); !read) {
      fmt::print(stderr, "ecos-broker: {}\necos-broker: nothing of {} was imported\n", read.error().message,
                 printable(source));
      status = static_cast<int>(read.error().blame);
      continue;
    }
    table.add({source, importer.kind, std::to_string(importer.added), std::to_string(importer.known),
               std::to_string(importer.skipped)});
    sources.push_back({{"source", source},
                       {"kind", importer.kind},
                       {"added", importer.added},
                       {"known", importer.known},
                       {"skipped", importer.skipped}});
  }
  ECOS_TRY(history->finish());
  if (options.json) print_json({{"database", options.database}, {"sources", sources}});
  if (!options.json && !sources.empty())
    fmt::print("{}\nThe history is in {}.\n", table.to_string(), printable(options.database));
  return status;
}

}  // namespace ecos::broker
