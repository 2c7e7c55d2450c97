#include "ecos/sqlite/sqlite.hpp"

#include <sqlite3.h>

#include <map>

#include "ecos/base/text.hpp"

namespace ecos {

struct Sqlite::Connection {
  std::string path;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle{nullptr, ::sqlite3_close};
  std::map<std::string, std::shared_ptr<sqlite3_stmt>> statements;

  tl::unexpected<Error> error() const {
    if (::sqlite3_errcode(handle.get()) == SQLITE_NOTADB)
      return bad_input("{}: not a database; name another file with --db", printable(path));
    return fail("{}: {}", printable(path), ::sqlite3_errmsg(handle.get()));
  }
};

std::string_view SqlRow::bytes(int column) const {
  const auto* bytes = static_cast<const char*>(::sqlite3_column_blob(statement_, column));
  return bytes ? std::string_view(bytes, static_cast<std::size_t>(::sqlite3_column_bytes(statement_, column))) : "";
}

std::int64_t SqlRow::integer(int column) const { return ::sqlite3_column_int64(statement_, column); }

std::optional<double> SqlRow::number(int column) const {
  if (::sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  return ::sqlite3_column_double(statement_, column);
}

Result<Sqlite> Sqlite::open(const std::string& path, bool create) {
  Sqlite database;
  database.connection_ = std::make_shared<Connection>(Connection{path});
  sqlite3* handle = nullptr;
  // Even a reader may have to roll back what a crash left.
  const int status = ::sqlite3_open_v2(
      path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
  database.connection_->handle.reset(handle);
  if (status != SQLITE_OK) return database.connection_->error();
  ::sqlite3_busy_timeout(handle, 60'000);
  return database;
}

Result<int> Sqlite::run(const std::string& sql, const std::vector<SqlValue>& values,
                        const std::function<void(const SqlRow&)>& each) const {
  sqlite3* handle = connection_->handle.get();
  std::shared_ptr<sqlite3_stmt>& cached = connection_->statements[sql];
  if (!cached) {
    sqlite3_stmt* fresh = nullptr;
    if (::sqlite3_prepare_v2(handle, sql.c_str(), -1, &fresh, nullptr) != SQLITE_OK) return connection_->error();
    cached.reset(fresh, ::sqlite3_finalize);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(cached.get(), ::sqlite3_reset);
  ::sqlite3_clear_bindings(statement.get());
  for (int place = 1; const SqlValue& value : values) {
    if (const auto* whole = std::get_if<std::int64_t>(&value)) ::sqlite3_bind_int64(statement.get(), place, *whole);
    if (const auto* real = std::get_if<double>(&value)) ::sqlite3_bind_double(statement.get(), place, *real);
    if (const auto* text = std::get_if<std::string>(&value)) {
      ::sqlite3_bind_text64(statement.get(), place, text->data(), text->size(), nullptr, SQLITE_UTF8);
    }
    if (const auto* blob = std::get_if<SqlBlob>(&value))
      ::sqlite3_bind_blob64(statement.get(), place, blob->bytes.data(), blob->bytes.size(), nullptr);
    ++place;
  }
  int status = SQLITE_OK;
  while ((status = ::sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (each) each(SqlRow(statement.get()));
  }
  if (status != SQLITE_DONE) return connection_->error();
  return ::sqlite3_changes(handle);
}

Result<> Sqlite::transaction(const std::function<Result<>()>& work) const {
  ECOS_TRY(run("BEGIN IMMEDIATE"));
  Result<> done = work().and_then([&] { return run("COMMIT").map([](int) {}); });
  if (!done) std::ignore = run("ROLLBACK");
  return done;
}

}  // namespace ecos
