#include "ecos/reports/records/index.hpp"

#include <unistd.h>

#include "ecos/base/text.hpp"
#include "ecos/reports/records/packed_record.hpp"

namespace ecos::reports {
namespace {

constexpr std::int64_t ids_in_a_block = 256;
constexpr std::int64_t tail_bytes = 256;
constexpr std::int64_t kept_complaints = 10;

// Ids rise with time, so a period's jobs lie in few blocks of ids. `days` says in which.
constexpr std::array index_schema{
    "CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, size INT, lines INT, inode "
    "INT, "
    "written INT, changed INT, tail BLOB)",
    "CREATE TABLE IF NOT EXISTS complaints (file INT, text TEXT)",
    "CREATE TABLE IF NOT EXISTS records (job INT, start INT, fingerprint INT, rank INT, file INT, date REAL, alias "
    "INT, "
    "body BLOB, PRIMARY KEY (job, start, fingerprint, rank, file)) WITHOUT ROWID",
    "CREATE INDEX IF NOT EXISTS aliases ON records (alias) WHERE alias IS NOT NULL",
    "CREATE TABLE IF NOT EXISTS days (day INT, block INT, PRIMARY KEY (day, block)) WITHOUT ROWID"};

std::int64_t nanoseconds(const timespec& time) { return time.tv_sec % 9'000'000'000 * 1'000'000'000 + time.tv_nsec; }
std::int64_t milliseconds(Seconds date) { return std::llround(date.count() * 1000); }

std::string tail_of(const Fd& file, std::int64_t size) {
  std::string tail(static_cast<std::size_t>(std::clamp<std::int64_t>(size, 0, tail_bytes)), '\0');
  std::ignore = ::pread(file.get(), tail.data(), tail.size(), size - std::ssize(tail));
  return tail;
}

bool is_unchanged(const SourceFile& file, const auto& mark) {
  return file.status.st_size == mark.size && std::cmp_equal(file.status.st_ino % INT64_MAX, mark.inode) &&
         nanoseconds(file.status.st_ctim) == mark.changed;
}

}  // namespace

Result<RecordIndex> RecordIndex::open(const std::string& path, std::span<const Source> sources,
                                      const RecordTest& keep) {
  RecordIndex index(ECOS_TRY(Sqlite::open(path, true)));
  for (const char* setting : {"busy_timeout = 20000", "page_size = 16384", "cache_size = -32768", "temp_store = FILE"})
    ECOS_TRY(index.database_.run(fmt::format("PRAGMA {}", setting)));
  for (const char* statement : index_schema) ECOS_TRY(index.database_.run(statement));
  if (ECOS_TRY(index.outdated(sources)))
    ECOS_TRY(index.database_.transaction([&] { return index.refresh(sources, keep); }));
  // All queries from here on see the same records.
  ECOS_TRY(index.database_.run("BEGIN"));
  return index;
}

Result<RecordIndex::Bookmarks> RecordIndex::bookmarks() const {
  Bookmarks marks;
  ECOS_TRY(database_.run("SELECT path, id, size, lines, inode, written, changed, tail FROM files", {},
                         [&](const SqlRow& row) {
                           marks[row.text(0)] = {row.integer(1), row.integer(2), row.integer(3), row.integer(4),
                                                 row.integer(5), row.integer(6), row.text(7)};
                         }));
  return marks;
}

Result<bool> RecordIndex::outdated(std::span<const Source> sources) const {
  Bookmarks marks = ECOS_TRY(bookmarks());
  bool changed = false;
  for_each_source_file(sources, [&](const SourceFile& file) {
    const auto known = marks.extract(file.path);
    changed = changed || !known || !is_unchanged(file, known.mapped());
  });
  return changed || !marks.empty();
}

/// New records are sorted before they go in, since each node's file has a few of every block.
Result<> RecordIndex::refresh(std::span<const Source> sources, const RecordTest& keep) {
  ECOS_TRY(database_.run("CREATE TEMP TABLE fresh AS SELECT * FROM records LIMIT 0"));
  Bookmarks marks = ECOS_TRY(bookmarks());
  std::vector<std::string> obsolete;
  Result<> done;
  for_each_source_file(sources, [&](const SourceFile& file) {
    const auto known = marks.extract(file.path);
    if (!done || (known && is_unchanged(file, known.mapped()))) return;
    done = take_file(file, known ? &known.mapped() : nullptr, keep).map([&](bool continued) {
      if (known && !continued) obsolete.push_back(std::to_string(known.mapped().id));
    });
  });
  ECOS_TRY(done);
  for (const auto& [path, mark] : marks) obsolete.push_back(std::to_string(mark.id));
  for (const char* rows : {"files WHERE id", "complaints WHERE file", "records WHERE file"}) {
    if (!obsolete.empty()) ECOS_TRY(database_.run(fmt::format("DELETE FROM {} IN ({})", rows, join(obsolete, ","))));
  }
  ECOS_TRY(database_.run("INSERT OR IGNORE INTO records SELECT * FROM fresh ORDER BY job, start, rowid"));
  ECOS_TRY(database_.run(
      "INSERT OR IGNORE INTO days SELECT DISTINCT CAST(date / 86400 AS INT), job / ? FROM fresh WHERE job > 0",
      {ids_in_a_block}));
  return {};
}

Result<bool> RecordIndex::take_file(const SourceFile& file, const Bookmark* known, const RecordTest& keep) {
  const Result<Fd> opened = file.open();
  if (!opened) {
    unreadable_.push_back(opened.error().message);
    return false;
  }
  Bookmark mark{.inode = static_cast<std::int64_t>(file.status.st_ino % INT64_MAX),
                .written = nanoseconds(file.status.st_mtim),
                .changed = nanoseconds(file.status.st_ctim)};
  const bool continues = known != nullptr && known->inode == mark.inode &&
                         (file.status.st_size > known->size || known->written == mark.written) &&
                         (known->tail.empty() || known->tail.ends_with('\n')) &&
                         tail_of(*opened, known->size) == known->tail;
  if (continues) {
    mark.id = known->id;
    mark.size = known->size;
    mark.lines = known->lines;
  } else {
    ECOS_TRY(database_.run("INSERT INTO files (path) VALUES (?)", {file.path}));
    ECOS_TRY(database_.run("SELECT last_insert_rowid()", {}, [&](const SqlRow& row) { mark.id = row.integer(0); }));
  }
  ::lseek(opened->get(), mark.size, SEEK_SET);
  ECOS_TRY(take_lines(file, *opened, mark, keep));
  mark.size = ::lseek(opened->get(), 0, SEEK_CUR);
  mark.tail = tail_of(*opened, mark.size);
  ECOS_TRY(
      database_.run("UPDATE files SET size = ?, lines = ?, inode = ?, written = ?, changed = ?, tail = ? WHERE id = ?",
                    {mark.size, mark.lines, mark.inode, mark.written, mark.changed, SqlBlob{mark.tail}, mark.id}));
  return continues;
}

Result<> RecordIndex::take_lines(const SourceFile& file, const Fd& opened, Bookmark& mark,
                                 const RecordTest& keep) const {
  const std::int64_t lines_before = mark.lines;
  const std::string insert = "INSERT INTO fresh VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
  std::int64_t complaints = 0;
  std::string body;
  const auto take = [&](std::string_view line, std::size_t number, bool /*whole*/) -> Result<> {
    mark.lines = lines_before + static_cast<std::int64_t>(number);
    line = trim(without_bom(line));
    if (line.empty()) return {};
    const Result<JobRecord> record = parse_record(line);
    if (!record) {
      const std::string text = ++complaints > kept_complaints
                                   ? ""
                                   : fmt::format("{}:{}: {}", printable(file.path), mark.lines, record.error().message);
      ECOS_TRY(database_.run("INSERT INTO complaints VALUES (?, ?)", {mark.id, text}));
    } else if (keep(*record)) {
      pack_record(*record, body);
      const std::int64_t alias = record->array_job.value_or(record->job);
      ECOS_TRY(database_.run(
          insert, {record->whole_job(), milliseconds(record->start), static_cast<std::int64_t>(record->fingerprint()),
                   file.rank, mark.id, record->date().count(), alias == record->whole_job() ? SqlValue() : alias,
                   SqlBlob{body}}));
    }
    return {};
  };
  return at(printable(file.path), for_each_line(opened, max_record_bytes, take));
}

Result<> RecordIndex::scan(const std::string& condition, const std::vector<SqlValue>& values, bool one_by_one,
                           const Visitor& visit) const {
  std::vector<JobRecord> records;
  std::size_t count = 0;
  std::pair<std::int64_t, std::int64_t> last{-1, 0};
  bool sound = true;
  const auto hand_over = [&] {
    if (count > 0 && sound) visit(std::span(records).first(std::exchange(count, 0)));
  };
  ECOS_TRY(database_.run(
      "SELECT job, fingerprint, body FROM records WHERE " + condition + " ORDER BY job, start, fingerprint, rank",
      values, [&](const SqlRow& row) {
        const std::pair now(row.integer(0), row.integer(1));
        if (now == last || !sound) return;
        if (std::exchange(last, now).first != now.first || one_by_one) hand_over();
        if (count == records.size()) records.emplace_back();
        sound = unpack_record(row.bytes(2), records[count++]);
      }));
  hand_over();
  return sound ? Result<>() : fail("the index is damaged");
}

Result<> RecordIndex::for_each_id(const Query& query, const Visitor& visit) const {
  const Query period = query.whole_jobs ? Query() : query;
  const auto scan_ids = [&](const std::string& condition, IdRange ids) {
    return scan(condition + " AND date >= ? AND date < ?",
                {std::max({ids.first, query.ids.first, std::int64_t{1}}), std::min(ids.end, query.ids.end),
                 period.since.count(), period.until.count()},
                false, visit);
  };
  if (query.job)
    return scan_ids(
        fmt::format("job IN (SELECT {0} UNION SELECT job FROM records WHERE alias = {0}) AND +job >= ? AND +job < ?",
                    *query.job),
        {});

  std::vector<IdRange> ranges;
  ECOS_TRY(database_.run(
      "SELECT DISTINCT block FROM days WHERE day >= ? / 86400 - 1 AND day <= ? / 86400 AND block BETWEEN ? AND ? ORDER "
      "BY block",
      {query.since.count(), query.until.count(), query.ids.first / ids_in_a_block, query.ids.end / ids_in_a_block},
      [&](const SqlRow& row) {
        const std::int64_t first = row.integer(0) * ids_in_a_block;
        if (ranges.empty() || ranges.back().end != first) ranges.push_back({first});
        ranges.back().end = first + ids_in_a_block;
      }));
  for (const IdRange ids : ranges) ECOS_TRY(scan_ids("job >= ? AND job < ?", ids));
  return {};
}

Result<> RecordIndex::for_each_idle(const Query& query, const RecordVisitor& visit) const {
  return scan("job = 0 AND start >= ? AND start < ?", {milliseconds(query.since), milliseconds(query.until)}, true,
              [&](std::span<JobRecord> records) { visit(records.front()); });
}

Result<> RecordIndex::for_each_complaint(const Complain& complain) const {
  for (const std::string& complaint : unreadable_) complain(complaint);
  ECOS_TRY(database_.run("SELECT text FROM complaints", {}, [&](const SqlRow& row) { complain(row.text(0)); }));
  return {};
}

}  // namespace ecos::reports
