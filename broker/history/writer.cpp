#include "ecos/broker/history/writer.hpp"

#include <SQLiteCpp/Backup.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "ecos/broker/history/schema.hpp"

namespace ecos::broker {
namespace {

/// What is known stays, gaps are filled, and a job only moves forward; so the order of imports does not matter.
std::string sacct_upsert() {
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
  const std::string values =
      join(std::array<std::string, 13>{advance("start", 4), advance("end", 5), fill("user", 6), advance("partition", 7),
                                       advance("cores", 8), fill("time_limit", 9), fill("name", 10),
                                       advance("state", 11), advance("node_list", 12), advance("nodes", 13),
                                       "CASE WHEN " + further + " OR elapsed ISNULL THEN ?14 ELSE elapsed END",
                                       advance("energy_j", 15), "max(scope, ?16)"},
           ", ");
  return fmt::format(
      "INSERT INTO sacct_jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT (cluster, submit, job) DO UPDATE SET {0} = ({1}) WHERE {0} IS NOT ({1})",
      columns, values);
}

Result<Fd> lock_history(const std::string& path, bool patient) {
  const std::string name = path + ".lock";
  // In a history that several share, the lock may be another's file.
  Fd lock = ECOS_TRY(open_file(name, O_RDWR | O_CREAT, 0666).or_else([&](const Error& error) {
    return exists(name) ? open_file(name, O_RDONLY) : tl::unexpected(error);
  }));
  for (int tries = 0; ::flock(lock.get(), patient ? LOCK_EX : LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) return fail("cannot lock {}: {}", printable(path), errno_text());
    if (tries == 100) return fail("{}: an import is running", printable(path));
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
  return lock;
}

}  // namespace

Result<std::unique_ptr<HistoryWriter>> HistoryWriter::open(const std::string& path, Way way) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (error) return bad_input("{}: {}", printable(path), error.message());
  ECOS_TRY(make_directories(real.parent_path()));
  auto writer = std::make_unique<HistoryWriter>();
  writer->path_ = real;
  writer->lock_ = ECOS_TRY(lock_history(real, way == Way::on_a_copy));
  ECOS_TRY(with_database(path, [&] { return writer->begin(way); }));
  return writer;
}

Result<> HistoryWriter::begin(Way way) {
  database_ = ECOS_TRY(open_history_file(path_));
  if (way == Way::on_a_copy) {
    struct stat own{};
    if (::access(path_.c_str(), W_OK) != 0 || ::stat(path_.c_str(), &own) != 0)
      return fail("cannot write {}: {}", printable(path_), errno_text());
    copy_ = path_ + ".import";
    for (const std::string& left : {copy_, copy_ + "-journal"}) ::unlink(left.c_str());
    const Fd file = ECOS_TRY(open_file(copy_, O_WRONLY | O_CREAT | O_EXCL, 0600));
    std::ignore = ::fchown(file.get(), ::geteuid() == 0 ? own.st_uid : ::geteuid(), own.st_gid);
    ::fchmod(file.get(), own.st_mode);
    auto copy = std::make_shared<SQLite::Database>(copy_, SQLite::OPEN_READWRITE);
    SQLite::Backup(*copy, *database_).executeStep();
    database_ = std::move(copy);
    database_->exec("PRAGMA cache_size = -65536");
  }
  const auto prepare = [&](const std::string& sql) { return std::make_shared<SQLite::Statement>(*database_, sql); };
  add_record_ = prepare("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)");
  add_job_ = prepare(sacct_upsert());
  name_cluster_ = prepare("UPDATE OR REPLACE sacct_jobs SET cluster = ? WHERE cluster = '' AND submit = ? AND job = ?");
  has_nameless_ = database_->execAndGet("SELECT EXISTS (SELECT 1 FROM sacct_jobs WHERE cluster = '')").getInt() != 0;
  return {};
}

void HistoryWriter::close() {
  add_record_ = add_job_ = name_cluster_ = nullptr;
  database_ = nullptr;
}

HistoryWriter::~HistoryWriter() {
  close();
  if (!copy_.empty()) ::unlink(copy_.c_str());
}

Result<> HistoryWriter::transaction(const std::function<Result<>()>& work) {
  return with_database(path_, [&]() -> Result<> {
    const int before = database_->getTotalChanges();
    SQLite::Transaction transaction(*database_);
    ECOS_TRY(work());
    transaction.commit();
    changed_ = changed_ || database_->getTotalChanges() != before;
    return {};
  });
}

bool HistoryWriter::add(const JobRecord& record, std::string_view line) {
  return bound(*add_record_, record.cluster, record.job, record.restart, record.node, record.start.count(), record.tag,
               std::string(line))
             .exec() > 0;
}

bool HistoryWriter::add(const SacctJob& job, criteria::Scope scope) {
  const QueueJob& queue = job.queue;
  has_nameless_ = has_nameless_ || job.cluster.empty();
  if (has_nameless_ && !job.cluster.empty()) bound(*name_cluster_, job.cluster, queue.submit.count(), queue.id).exec();
  // SQLite stores NaN as NULL.
  constexpr double null = std::numeric_limits<double>::quiet_NaN();
  const auto time = [](std::optional<Seconds> known) { return known ? known->count() : null; };
  return bound(*add_job_, job.cluster, queue.id, queue.submit.count(), time(queue.start), time(queue.end), queue.user,
               queue.partition, queue.cores, queue.limit.count(), job.name, job.state, job.node_list, job.nodes,
               time(job.elapsed), job.energy ? job.energy->si() : null,
               scope == criteria::Scope::node ? "node" : "package")
             .exec() > 0;
}

Result<> HistoryWriter::finish() {
  close();
  if (copy_.empty() || !changed_ || ::rename(copy_.c_str(), path_.c_str()) == 0) return {};
  return fail("cannot replace {}: {}", printable(path_), errno_text());
}

}  // namespace ecos::broker
