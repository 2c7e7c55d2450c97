#include "ecos/reports/records/index.hpp"

#include <unistd.h>

#include "ecos/base/text.hpp"
#include "ecos/reports/records/packed_record.hpp"
#include "ecos/sqlite/sqlite.hpp"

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
  return with_database(path, [&]() -> Result<RecordIndex> {
    RecordIndex index;
    // Even a reader may have to roll back what a crash left.
    index.database_ = std::make_shared<SQLite::Database>(path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, 20'000);
    SQLite::Database& database = *index.database_;
    database.exec("PRAGMA page_size = 16384; PRAGMA cache_size = -32768; PRAGMA temp_store = FILE");
    for (const char* statement : index_schema) database.exec(statement);
    if (index.outdated(sources)) {
      database.exec("BEGIN IMMEDIATE");
      ECOS_TRY(index.refresh(sources, keep));
      database.exec("COMMIT");
    }
    // All queries from here on see the same records.
    database.exec("BEGIN");
    return index;
  });
}

RecordIndex::Bookmarks RecordIndex::bookmarks() const {
  Bookmarks marks;
  SQLite::Statement rows(*database_, "SELECT id, size, lines, inode, written, changed, tail, path FROM files");
  while (rows.executeStep()) {
    const auto number = [&](int column) { return rows.getColumn(column).getInt64(); };
    marks[rows.getColumn(7).getString()] = {
        number(0), number(1), number(2), number(3), number(4), number(5), rows.getColumn(6).getString()};
  }
  return marks;
}

bool RecordIndex::outdated(std::span<const Source> sources) const {
  Bookmarks marks = bookmarks();
  bool changed = false;
  for_each_source_file(sources, [&](const SourceFile& file) {
    const auto known = marks.extract(file.path);
    changed = changed || !known || !is_unchanged(file, known.mapped());
  });
  return changed || !marks.empty();
}

/// New records are sorted before they go in, since each node's file has a few of every block.
Result<> RecordIndex::refresh(std::span<const Source> sources, const RecordTest& keep) {
  database_->exec("CREATE TEMP TABLE fresh AS SELECT * FROM records LIMIT 0");
  Bookmarks marks = bookmarks();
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
    if (!obsolete.empty()) database_->exec(fmt::format("DELETE FROM {} IN ({})", rows, join(obsolete, ",")));
  }
  database_->exec("INSERT OR IGNORE INTO records SELECT * FROM fresh ORDER BY job, start, rowid");
  database_->exec(fmt::format(
      "INSERT OR IGNORE INTO days SELECT DISTINCT CAST(date / 86400 AS INT), job / {} FROM fresh WHERE job > 0",
      ids_in_a_block));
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
    SQLite::Statement insert(*database_, "INSERT INTO files (path) VALUES (?)");
    bound(insert, file.path).exec();
    mark.id = database_->getLastInsertRowid();
  }
  ::lseek(opened->get(), mark.size, SEEK_SET);
  ECOS_TRY(take_lines(file, *opened, mark, keep));
  mark.size = ::lseek(opened->get(), 0, SEEK_CUR);
  mark.tail = tail_of(*opened, mark.size);
  SQLite::Statement update(
      *database_, "UPDATE files SET size = ?, lines = ?, inode = ?, written = ?, changed = ?, tail = ?7 WHERE id = ?6");
  bound(update, mark.size, mark.lines, mark.inode, mark.written, mark.changed, mark.id)
      .bind(7, mark.tail.data(), static_cast<int>(mark.tail.size()));
  update.exec();
  return continues;
}

Result<> RecordIndex::take_lines(const SourceFile& file, const Fd& opened, Bookmark& mark,
                                 const RecordTest& keep) const {
  const std::int64_t lines_before = mark.lines;
  SQLite::Statement insert(*database_, "INSERT INTO fresh VALUES (?1, ?2, ?3, ?4, ?5, ?6, nullif(?7, ?1), ?8)");
  SQLite::Statement complain(*database_, "INSERT INTO complaints VALUES (?, ?)");
  std::int64_t complaints = 0;
  std::string body;
  const auto take = [&](std::string_view line, std::size_t number, bool /*whole*/) -> Result<> {
    mark.lines = lines_before + static_cast<std::int64_t>(number);
    line = trim(without_bom(line));
    if (line.empty() || (keep.line && !keep.line(line))) return {};
    const Result<JobRecord> record = parse_record(line);
    if (!record) {
      const std::string text = ++complaints > kept_complaints
                                   ? ""
                                   : fmt::format("{}:{}: {}", printable(file.path), mark.lines, record.error().message);
      bound(complain, mark.id, text).exec();
    } else if (keep.record(*record)) {
      pack_record(*record, body);
      bound(insert, record->whole_job(), milliseconds(record->start), static_cast<std::int64_t>(record->fingerprint()),
            file.rank, mark.id, record->date().count(), record->array_job.value_or(record->job))
          .bindNoCopy(8, body.data(), static_cast<int>(body.size()));
      insert.exec();
    }
    return {};
  };
  return at(printable(file.path), for_each_line(opened, max_record_bytes, take));
}

SQLite::Statement RecordIndex::select(const std::string& condition) const {
  return {*database_,
          "SELECT job, fingerprint, body FROM records WHERE " + condition + " ORDER BY job, start, fingerprint, rank"};
}

Result<> RecordIndex::scan(SQLite::Statement& rows, bool one_by_one, const Visitor& visit) {
  std::vector<JobRecord> records;
  std::size_t count = 0;
  std::pair<std::int64_t, std::int64_t> last{-1, 0};
  const auto hand_over = [&] {
    if (count > 0) visit(std::span(records).first(std::exchange(count, 0)));
  };
  while (rows.executeStep()) {
    const std::pair<std::int64_t, std::int64_t> now(rows.getColumn(0).getInt64(), rows.getColumn(1).getInt64());
    if (now == last) continue;
    if (std::exchange(last, now).first != now.first || one_by_one) hand_over();
    if (count == records.size()) records.emplace_back();
    const SQLite::Column body = rows.getColumn(2);
    if (!unpack_record({static_cast<const char*>(body.getBlob()), static_cast<std::size_t>(body.getBytes())},
                       records[count++]))
      return fail("the index is damaged");
  }
  hand_over();
  return {};
}

Result<> RecordIndex::scan_ids(const Query& query, const Visitor& visit) const {
  std::vector<IdRange> ranges(query.job ? 1 : 0);
  SQLite::Statement blocks(*database_,
                           "SELECT DISTINCT block FROM days WHERE day >= ? / 86400 - 1 AND day <= ? / 86400 AND block "
                           "BETWEEN ? AND ? ORDER BY block");
  bound(blocks, query.since.count(), query.until.count(), query.ids.first / ids_in_a_block,
        query.ids.end / ids_in_a_block);
  while (!query.job && blocks.executeStep()) {
    const std::int64_t first = blocks.getColumn(0).getInt64() * ids_in_a_block;
    if (ranges.empty() || ranges.back().end != first) ranges.push_back({first});
    ranges.back().end = first + ids_in_a_block;
  }
  const std::string jobs =
      query.job ? fmt::format(
                      "job IN (SELECT {0} UNION SELECT job FROM records WHERE alias = {0}) AND +job >= ? AND +job < ?",
                      *query.job)
                : "job >= ? AND job < ?";
  SQLite::Statement rows = select(jobs + " AND date >= ? AND date < ?");
  const Query period = query.whole_jobs ? Query() : query;
  for (const IdRange ids : ranges) {
    bound(rows, std::max({ids.first, query.ids.first, std::int64_t{1}}), std::min(ids.end, query.ids.end),
          period.since.count(), period.until.count());
    ECOS_TRY(scan(rows, false, visit));
  }
  return {};
}

Result<> RecordIndex::for_each_id(const Query& query, const Visitor& visit) const {
  return with_database(database_->getFilename(), [&] { return scan_ids(query, visit); });
}

Result<> RecordIndex::for_each_idle(const Query& query, const RecordVisitor& visit) const {
  return with_database(database_->getFilename(), [&] {
    SQLite::Statement rows = select("job = 0 AND start >= ? AND start < ?");
    return scan(bound(rows, milliseconds(query.since), milliseconds(query.until)), true,
                [&](std::span<JobRecord> records) { visit(records.front()); });
  });
}

Result<> RecordIndex::for_each_complaint(const Complain& complain) const {
  for (const std::string& complaint : unreadable_) complain(complaint);
  return with_database(database_->getFilename(), [&]() -> Result<> {
    SQLite::Statement rows(*database_, "SELECT text FROM complaints");
    while (rows.executeStep()) complain(rows.getColumn(0).getString());
    return {};
  });
}

}  // namespace ecos::reports
