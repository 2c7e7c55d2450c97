#include "ecos/reports/records/sources.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "ecos/base/time.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/reports/records/packed_record.hpp"

namespace ecos::reports {
namespace {

constexpr std::size_t most_complaints = 10;
/// Fewer records are read afresh in a moment.
constexpr std::int64_t least_indexed_bytes = 8 << 20;
constexpr int index_version = 1;

/// The node's exact records come first, so that they stand for their copies.
Result<std::vector<std::string>> default_sources(const DaemonConfig& config) {
  const std::string local = config.state_dir + "/records";
  std::vector<std::string> sources;
  if (::access(local.c_str(), R_OK) == 0) sources.push_back(local);
  if (config.jobs.shared_records) sources.push_back(*config.jobs.shared_records);
  if (sources.empty() && exists(local)) {
    return fail("only root may read {}, and jobs.shared_records is not set; name a folder with --records", local);
  }
  return sources;
}

bool worth_an_index(std::span<const Source> sources) {
  std::int64_t bytes = 0;
  bool streams = false;
  for_each_source_file(sources, [&](const SourceFile& file) {
    bytes += file.status.st_size;
    streams = streams || S_ISFIFO(file.status.st_mode) || S_ISCHR(file.status.st_mode);
  });
  return bytes >= least_indexed_bytes && !streams;
}

std::size_t index_name(std::span<const Source> sources, bool only_own) {
  std::string name = fmt::format("{} {} {}", index_version, packed_layout(), only_own);
  for (const Source& source : sources) name += '\n' + source.path;
  return std::hash<std::string>()(name);
}

bool names_caller(const std::optional<std::string>& user) {
  const passwd* own = ::getpwuid(::geteuid());
  return user == std::to_string(::geteuid()) || (own != nullptr && user == own->pw_name);
}

}  // namespace

TimeZone zone_of(const Common& common, const Selection& selection) {
  return selection.timezone ? *selection.timezone
                            : load_daemon_config(common.config_file).value_or(DaemonConfig()).timezone;
}

Result<Records> Records::open(const Common& common, const Selection& selection, bool whole_jobs) {
  const Result<DaemonConfig> config = load_daemon_config(common.config_file);
  Records records;
  records.selection_ = selection;
  records.zone_ = zone_of(common, selection);
  records.whole_jobs_ = whole_jobs;
  ECOS_TRY(records.choose_period());
  const bool given = !selection.sources.empty();
  if (given && !config) fmt::print(stderr, "ecosctl: the config is ignored: {}\n", config.error().message);
  for (const std::string& path : given ? selection.sources : ECOS_TRY(config.and_then(default_sources)))
    records.sources_.push_back(
        {path, ECOS_TRY(given ? as_input(open_file(path, O_RDONLY)) : open_file(path, O_RDONLY))});

  // The files' modes keep others' records away, but for those of a node that has not yet taken up the setting.
  const bool ordinary = ::geteuid() != 0;
  if (ordinary && config && config->jobs.is_private) records.only_uid_ = ::geteuid();
  // Users mostly ask for their own jobs, and an index of just those takes little of their quota.
  const bool only_own = records.only_uid_ || (ordinary && (selection.job || names_caller(selection.user)));
  ECOS_TRY(records.open_index(only_own));
  if (!records.index_path_.empty() && only_own && !records.only_uid_ && selection.job) {
    bool found = false;
    ECOS_TRY(records.for_each_job(false, [&](const WholeJob&) { found = true; }));
    records.selection_.no_index = !found;
    if (!found) ECOS_TRY(records.open_index(false));
  }

  std::size_t complaints = 0;
  ECOS_TRY(records.index_->for_each_complaint([&](const std::string& complaint) {
    if (++complaints <= most_complaints) fmt::print(stderr, "ecosctl: skipped {}\n", complaint);
  }));
  if (complaints > most_complaints)
    fmt::print(stderr, "ecosctl: skipped {} more lines\n", complaints - most_complaints);
  return records;
}

Result<> Records::choose_period() {
  if (selection_.since) since_ = ECOS_TRY(at("--since", zone_.parse(*selection_.since)));
  if (selection_.until) until_ = ECOS_TRY(at("--until", zone_.parse(*selection_.until)));
  if (!selection_.month) return {};
  if (since_ || until_) return bad_input("--month excludes --since and --until; give one");
  std::string month(trim(*selection_.month));
  if (month == "this" || month == "last") {
    const Seconds first = *parse_date(zone_.format(date_now(), 7) + "-01");
    month = format_date(first - std::chrono::days(month == "last" ? 1 : 0)).substr(0, 7);
  }
  const Result<Seconds> first = parse_date(month + "-01");
  if (!first) return bad_input("--month: {} is not a month; write it as 2027-01, this or last", quote(month));
  since_ = zone_.from_local(*first);
  until_ = ECOS_TRY(zone_.parse(format_date(*first + std::chrono::days(32)).substr(0, 7) + "-01"));
  return {};
}

Result<> Records::open_index(bool only_own) {
  index_.reset();
  if (!selection_.no_index && selection_.jobs.empty() && worth_an_index(sources_)) {
    for (std::error_code ignored; Source& source : sources_)
      source.path = std::filesystem::canonical(source.path, ignored);
    const Result<> opened = index_path(index_name(sources_, only_own)).and_then([&](const std::string& path) {
      index_path_ = path;
      const auto keep = [&, uid = ::geteuid()](const JobRecord& record) {
        return !only_own || std::cmp_equal(record.uid, uid);
      };
      return discard_if_failed(
          RecordIndex::open(path, sources_, {keep}).map([&](RecordIndex index) { index_ = std::move(index); }));
    });
    if (opened) return {};
    fmt::print(stderr, "ecosctl: reading all records, for there is no index: {}. XDG_CACHE_HOME chooses its place.\n",
               opened.error().message);
  }
  index_path_.clear();
  const auto keep = [&](const JobRecord& record) {
    return wanted(record) && (whole_jobs_ || in_period(record.date()));
  };
  const auto may_keep = [&](std::string_view line) {
    return selection_.jobs.empty() ||
           std::ranges::any_of(std::array{R"("job":)", R"("het_job":)", R"("array_job":)"}, [&](const char* key) {
             return selection_.jobs.contains(to_integer(peek_record_field(line, key)).value_or(0));
           });
  };
  index_ = ECOS_TRY(at("sorting the records in TMPDIR", RecordIndex::open("", sources_, {keep, may_keep})));
  return {};
}

Result<> Records::discard_if_failed(Result<> result) const {
  if (result || index_path_.empty() || result.error().message.ends_with("locked")) return result;
  ::unlink(index_path_.c_str());
  return fail("{}; the next run builds the index anew", split(result.error().message, ';').front());
}

bool Records::wanted(const JobRecord& record) const {
  if (record.idle()) return !selection_.narrows_jobs() && !only_uid_;
  const auto fits = [](const std::optional<std::string>& asked, const std::string& text) {
    return !asked || asked == text;
  };
  return record.uid == only_uid_.value_or(record.uid) && (!selection_.job || selection_.job->names(record)) &&
         (fits(selection_.user, record.user) || selection_.user == std::to_string(record.uid)) &&
         fits(selection_.tag, record.tag) && fits(selection_.account, record.account) &&
         fits(selection_.partition, record.partition);
}

RecordIndex::Query Records::query() const {
  RecordIndex::Query query{.whole_jobs = whole_jobs_};
  if (selection_.job) query.job = selection_.job->job;
  query.since = since_.value_or(query.since);
  query.until = until_.value_or(query.until);
  return query;
}

Result<> Records::for_each_job(bool by_component, const JobVisitor& visit, IdRange ids) const {
  RecordIndex::Query query = this->query();
  query.ids = ids;
  const JobVisitor if_in_period = [&](const WholeJob& job) {
    if (!whole_jobs_ || in_period(std::ranges::max_element(job.records, {}, &JobRecord::end)->end)) visit(job);
  };
  return discard_if_failed(index_->for_each_id(query, [&](std::span<JobRecord> records) {
    const auto unwanted = std::ranges::remove_if(records, [&](const JobRecord& record) { return !wanted(record); });
    const std::span<JobRecord> kept = records.first(records.size() - unwanted.size());
    // A component can also be named by its own number.
    const std::optional<JobId>& id = selection_.job;
    const bool named_component =
        id && !kept.empty() && (id->component || kept.front().het_job.value_or(id->job) != id->job);
    split_into_jobs(kept, by_component || named_component, if_in_period);
  }));
}

Result<> Records::for_each_idle(const RecordVisitor& visit) const {
  return wanted({}) ? discard_if_failed(index_->for_each_idle(query(), visit)) : Result<>();
}

std::string Records::describe_absence() const {
  std::vector<std::string> paths;
  for (const Source& source : sources_) paths.push_back(printable(source.path));
  return paths.empty() ? "is kept here; name a folder with --records" : "matches in " + join(paths, " or ");
}

}  // namespace ecos::reports
