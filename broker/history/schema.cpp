#include "ecos/broker/history/schema.hpp"

namespace ecos::broker {
namespace {

/// "ECOS" in ASCII.
constexpr std::int64_t history_application_id = 0x45434F53;
constexpr std::int64_t history_schema_version = 1;

constexpr auto history_schema = std::to_array<const char*>({
    "CREATE TABLE records (cluster TEXT, job INTEGER, restart INTEGER, node TEXT, start REAL, tag TEXT, line TEXT, "
    "PRIMARY KEY (cluster, job, restart, node, start))",
    "CREATE INDEX records_by_tag ON records (tag, start)",
    "CREATE TABLE sacct_jobs (cluster TEXT, job TEXT, submit REAL, start REAL, end REAL, user TEXT, partition TEXT, "
    "cores INTEGER, time_limit REAL, name TEXT, state TEXT, node_list TEXT, nodes INTEGER, elapsed REAL, "
    "energy_j REAL, scope TEXT, PRIMARY KEY (cluster, submit, job))",
    "CREATE INDEX sacct_jobs_by_name ON sacct_jobs (name, submit)",
});

}  // namespace

Result<std::shared_ptr<SQLite::Database>> open_history_file(const std::string& path) {
  // Even a reader may have to roll back what a crash left.
  auto database = std::make_shared<SQLite::Database>(path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, 60'000);
  const auto ask = [&](const char* query) { return database->execAndGet(query).getInt64(); };
  const auto is_empty = [&] { return ask("SELECT count(*) FROM sqlite_master") == 0; };
  if (is_empty()) {
    database->exec("BEGIN IMMEDIATE");
    // Another process may have got here first.
    if (is_empty()) {
      for (const char* statement : history_schema) database->exec(statement);
      database->exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", history_application_id,
                                 history_schema_version));
    }
    database->exec("COMMIT");
  }
  if (ask("PRAGMA application_id") != history_application_id)
    return bad_input("{}: another program's database; name another file with --db", printable(path));
  if (const auto found = ask("PRAGMA user_version"); found > history_schema_version)
    return fail("{}: the database has version {}; open it with a newer ECOS", printable(path), found);
  return database;
}

}  // namespace ecos::broker
