#include "ecos/broker/history/import.hpp"

#include <sys/stat.h>

#include "ecos/base/json.hpp"
#include "ecos/base/text.hpp"
#include "ecos/files/files.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/jobs/record_folders.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t largest_import = 1U << 30U;
constexpr std::size_t shown_import_complaints = 20;

class Importer {
 public:
  Importer(const History& history, const ImportOptions& options) : history_(history), options_(options) {}

  std::size_t added = 0;
  std::size_t known = 0;
  std::size_t skipped = 0;
  std::string kind = "ECOS records";

  Result<> read(const std::string& source) {
    const auto complain = [this](const std::string& complaint) {
      if (++skipped <= shown_import_complaints) fmt::print(stderr, "ecos-broker: skipped {}\n", complaint);
    };
    struct stat status{};
    const bool found = ::stat(source.c_str(), &status) == 0;
    if (found && S_ISDIR(status.st_mode)) {
      ECOS_TRY(as_input(
          for_each_record(source, [this](const JobRecord& record) { count(history_.add(record)); }, complain)));
      if (added + known + skipped == 0)
        return bad_input("{}: no ECOS records (*.jsonl) in this folder; name sacct files one by one",
                         printable(source));
      return stored_;
    }
    if (found && std::cmp_greater(status.st_size, largest_import)) {
      return bad_input("{}: larger than the limit of 1 GiB; split it, or import its folder", printable(source));
    }
    const std::string text =
        plain_text(ECOS_TRY(as_input(read_file(source == "-" ? "/dev/stdin" : source, largest_import))));
    if (text.find("\"ecos-job\"") != std::string::npos) {
      read_records(text, printable(source), complain);
    } else {
      kind = "sacct";
      ECOS_TRY(parse_sacct(text, printable(source), [this](const SacctJob& job) { add_job(job); }, complain));
    }
    if (nameless_) {
      fmt::print(stderr,
                 "ecos-broker: {} names no cluster, so it counts only for a sites file with one site; give --cluster\n",
                 printable(source));
    }
    return stored_;
  }

 private:
  void read_records(std::string_view text, const std::string& name,
                    const std::function<void(const std::string&)>& complain) {
    std::size_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      if (trim(line).empty()) continue;
      const Result<JobRecord> record = parse_record(line);
      if (record && record->idle()) continue;
      if (record) count(history_.add(*record));
      if (!record) complain(fmt::format("{}:{}: {}", name, number, record.error().message));
    }
  }

  void add_job(SacctJob job) {
    if (job.cluster.empty()) job.cluster = options_.cluster;
    if ((job.name.ends_with('+') || job.cluster.ends_with('+') || job.queue.partition.ends_with('+')) &&
        !std::exchange(cut_, true)) {
      fmt::print(stderr,
                 "ecos-broker: sacct seems to have cut off names, as that of job {}; they will match nothing, so use "
                 "sacct -P\n",
                 printable(job.queue.id));
    }
    nameless_ = nameless_ || job.cluster.empty();
    count(history_.add(job, options_.scope));
  }

  void count(const Result<bool>& changed) {
    if (!changed && stored_) stored_ = tl::unexpected(changed.error());
    ++(changed.value_or(false) ? added : known);
  }

  const History& history_;
  const ImportOptions& options_;
  Result<> stored_;
  bool nameless_ = false;
  bool cut_ = false;
};

}  // namespace

Result<int> run_import(const ImportOptions& options) {
  const History history = ECOS_TRY(History::open(options.database, true));
  Table table({"SOURCE", "KIND", ">ADDED", ">KNOWN", ">SKIPPED"});
  Json sources = Json::array();
  int status = 0;
  for (const std::string& source : options.sources) {
    Importer importer(history, options);
    if (const Result<> read = history.transaction([&] { return importer.read(source); }); !read) {
      fmt::print(stderr, "ecos-broker: {}\n", read.error().message);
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
  if (options.json) print_json({{"database", options.database}, {"sources", sources}});
  if (!options.json && !sources.empty())
    fmt::print("{}\nThe history is in {}.\n", table.to_string(), printable(options.database));
  return status;
}

}  // namespace ecos::broker
