#include "ecos/broker/history/history.hpp"

#include <algorithm>
#include <cstdlib>

#include "ecos/base/text.hpp"
#include "ecos/broker/history/sacct_formats.hpp"
#include "ecos/files/files.hpp"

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
    "cores INTEGER, time_limit REAL, name TEXT, state TEXT, node_list TEXT, nodes INTEGER, elapsed REAL, energy_j "
    "REAL, "
    "scope TEXT, PRIMARY KEY (cluster, submit, job))",
    "CREATE INDEX sacct_jobs_by_name ON sacct_jobs (name, submit)",
});

SqlValue sql_of(std::optional<Seconds> time) { return time ? SqlValue(time->count()) : nullptr; }
std::optional<Seconds> time_in(const SqlRow& row, int column) {
  return row.number(column) ? std::optional(Seconds(*row.number(column))) : std::nullopt;
}

Result<std::int64_t> ask_integer(const Sqlite& database, const std::string& sql) {
  std::int64_t value = 0;
  ECOS_TRY(database.run(sql, {}, [&](const SqlRow& row) { value = row.integer(0); }));
  return value;
}

Result<> create_history_schema(const Sqlite& database) {
  // Another process may have got here first.
  if (ECOS_TRY(ask_integer(database, "SELECT count(*) FROM sqlite_master")) > 0) return {};
  for (const char* statement : history_schema) ECOS_TRY(database.run(statement));
  ECOS_TRY(database.run(fmt::format("PRAGMA application_id = {}", history_application_id)));
  ECOS_TRY(database.run(fmt::format("PRAGMA user_version = {}", history_schema_version)));
  return {};
}

/// The records of one start of a job on one type of node.
PastRun merge_run(std::span<const JobRecord> records, bool only_type) {
  const JobRecord& first = records.front();
  PastRun run{first.cluster, std::to_string(first.job), first.node_type, first.node, first.partition};
  run.nodes = only_type && !first.het_job ? std::max(first.nodes, std::ssize(records)) : std::ssize(records);
  run.scope = first.scope == "node" ? criteria::Scope::node : criteria::Scope::package;
  const double missing = static_cast<double>(run.nodes) / static_cast<double>(records.size());
  double cores = 0;
  double node_cores = 0;
  Energy energy;
  bool metered = true;
  for (const JobRecord& record : records) {
    cores += static_cast<double>(record.cores);
    node_cores += static_cast<double>(std::max(record.node_cores, record.cores));
    run.elapsed = std::max(run.elapsed, record.elapsed());
    energy += record.energy_j.value_or(Energy());
    metered = metered && record.energy_j > Energy() && !record.gaps && record.scope == first.scope;
    run.succeeded = run.succeeded && record.exit_status.value_or(0) == 0 && record.state != "lost";
  }
  // Only the node that ran the script knows how it ended.
  if (missing > 1 &&
      std::ranges::none_of(records, [](const JobRecord& record) { return record.exit_status.has_value(); }))
    run.succeeded = false;
  run.cores = std::llround(cores * missing);
  run.share = cores > 0 ? cores / node_cores : 1;
  if (metered) run.energy = energy * missing;
  return run;
}

std::vector<PastRun> merge_runs(std::vector<JobRecord> records) {
  const auto job_of = [](const JobRecord& record) { return std::tie(record.job, record.restart, record.cluster); };
  std::ranges::stable_sort(records, std::greater(), [&](const JobRecord& record) {
    return std::tuple_cat(job_of(record), std::tie(record.node_type));
  });
  std::vector<PastRun> runs;
  for (auto first = records.begin(); first != records.end();) {
    const auto other_job = [&](const JobRecord& record) { return job_of(record) != job_of(*first); };
    const auto last = std::find_if(first, records.end(), [&](const JobRecord& record) {
      return other_job(record) || record.node_type != first->node_type;
    });
    const bool only_type =
        (last == records.end() || other_job(*last)) && (first == records.begin() || other_job(*(first - 1)));
    runs.push_back(merge_run({first, last}, only_type));
    first = last;
  }
  return runs;
}

/// "n01" of "n[01-04,07],m3".
std::string first_node_of(std::string_view list) {
  const std::size_t bracket = list.find_first_of("[,");
  if (bracket == std::string_view::npos || list[bracket] == ',') return std::string(list.substr(0, bracket));
  const std::string_view inside = list.substr(bracket + 1);
  return fmt::format("{}{}", list.substr(0, bracket), inside.substr(0, inside.find_first_of("-,]")));
}

}  // namespace

std::string History::default_path() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value ? value : "");
  };
  if (!variable("ECOS_BROKER_DB").empty()) return variable("ECOS_BROKER_DB");
  const std::string data = variable("XDG_DATA_HOME");
  return (data.empty() ? variable("HOME") + "/.local/share" : data) + "/ecos/history.db";
}

Result<History> History::open(const std::string& path, bool create) {
  const std::size_t slash = path.rfind('/');
  if (create && slash != std::string::npos && slash > 0) ECOS_TRY(make_directories(path.substr(0, slash)));
  const Sqlite database = ECOS_TRY(Sqlite::open(create || exists(path) ? path : ":memory:", create));
  if (ECOS_TRY(ask_integer(database, "SELECT count(*) FROM sqlite_master")) == 0) {
    ECOS_TRY(database.transaction([&] { return create_history_schema(database); }));
  }
  if (ECOS_TRY(ask_integer(database, "PRAGMA application_id")) != history_application_id) {
    return bad_input("{}: another program's database; name another file with --db", printable(path));
  }
  if (const auto found = ECOS_TRY(ask_integer(database, "PRAGMA user_version")); found > history_schema_version) {
    return fail("{}: the database has version {}; open it with a newer ECOS", printable(path), found);
  }
  return History(database);
}

Result<bool> History::add(const JobRecord& record) const {
  return ECOS_TRY(database_.run("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)",
                                {record.cluster, record.job, record.restart, record.node, record.start.count(),
                                 record.tag, format_record(record)})) > 0;
}

Result<bool> History::add(const SacctJob& job, criteria::Scope scope) const {
  // What is known stays, gaps are filled, and a job only moves forward; so the order of imports does not matter.
  static const std::string sql = [] {
    const std::string further = "(?5 NOTNULL, ?4 NOTNULL) > (end NOTNULL, start NOTNULL)";
    const auto fill = [](const char* column, int value) {
      return fmt::format("CASE WHEN coalesce({0}, 0) IN (0, '') THEN ?{1} ELSE {0} END", column, value);
    };
    const auto advance = [&](const char* column, int value) {
      return fmt::format("CASE WHEN {} AND coalesce(?{}, 0) NOT IN (0, '') THEN ?{} ELSE {} END", further, value, value,
                         fill(column, value));
    };
    const std::string columns =
        "(start, end, user, partition, cores, time_limit, name, state, node_list, nodes, elapsed, energy_j, scope)";
    const std::string values = join(
        std::array<std::string, 13>{advance("start", 4), advance("end", 5), fill("user", 6), advance("partition", 7),
                                    advance("cores", 8), fill("time_limit", 9), fill("name", 10), advance("state", 11),
                                    advance("node_list", 12), advance("nodes", 13),
                                    "CASE WHEN " + further + " OR elapsed ISNULL THEN ?14 ELSE elapsed END",
                                    advance("energy_j", 15), "max(scope, ?16)"},
        ", ");
    return fmt::format(
        "INSERT INTO sacct_jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (cluster, submit, job) DO UPDATE SET {0} = ({1}) WHERE {0} IS NOT ({1})",
        columns, values);
  }();
  if (!job.cluster.empty()) {
    ECOS_TRY(database_.run("UPDATE OR REPLACE sacct_jobs SET cluster = ? WHERE cluster = '' AND submit = ? AND job = ?",
                           {job.cluster, job.queue.submit.count(), job.queue.id}));
  }
  const QueueJob& queue = job.queue;
  return ECOS_TRY(database_.run(
             sql, {job.cluster, queue.id, queue.submit.count(), sql_of(queue.start), sql_of(queue.end), queue.user,
                   queue.partition, queue.cores, queue.limit.count(), job.name, job.state, job.node_list, job.nodes,
                   sql_of(job.elapsed), job.energy ? SqlValue(job.energy->si()) : nullptr,
                   scope == criteria::Scope::node ? "node" : "package"})) > 0;
}

Result<std::vector<PastRun>> History::runs_of(const std::string& application) const {
  std::vector<JobRecord> records;
  ECOS_TRY(database_.run("SELECT line FROM records WHERE tag = ? ORDER BY start DESC LIMIT 20000", {application},
                         [&](const SqlRow& row) {
                           if (auto record = parse_record(row.text(0))) records.push_back(std::move(*record));
                         }));
  std::vector<PastRun> runs = merge_runs(std::move(records));
  ECOS_TRY(database_.run(
      "SELECT cluster, job, node_list, partition, nodes, cores, elapsed, energy_j, scope, state FROM sacct_jobs "
      "WHERE name = ? AND elapsed > 0 AND nodes > 0 ORDER BY submit DESC LIMIT 2000",
      {application}, [&](const SqlRow& row) {
        runs.push_back({row.text(0), row.text(1), "", first_node_of(row.text(2)), row.text(3), row.integer(4),
                        row.integer(5), std::nullopt, time_in(row, 6).value_or(Seconds()), sacct_energy(row.number(7)),
                        row.text(8) == "node" ? criteria::Scope::node : criteria::Scope::package,
                        row.text(9) == "COMPLETED" || row.text(9).empty()});
      }));
  return runs;
}

Result<std::vector<QueueJob>> History::queue_of(const std::string& cluster, Seconds now) const {
  std::vector<QueueJob> jobs;
  ECOS_TRY(database_.run(
      "SELECT job, user, partition, cores, time_limit, submit, start, end FROM sacct_jobs "
      "WHERE cluster = ? AND submit > 0 AND submit <= ? ORDER BY submit DESC, job DESC LIMIT 100000",
      {cluster, now.count()}, [&](const SqlRow& row) {
        jobs.push_back({row.text(0), row.text(1), row.text(2), row.integer(3), time_in(row, 4).value_or(Seconds()),
                        time_in(row, 5).value_or(Seconds()), time_in(row, 6), time_in(row, 7)});
      }));
  std::ranges::reverse(jobs);
  return jobs;
}

}  // namespace ecos::broker
