#include "ecos/broker/history/history.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "ecos/base/text.hpp"
#include "ecos/broker/history/schema.hpp"
#include "ecos/broker/slurm/sacct/sacct.hpp"
#include "ecos/broker/slurm/values.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace {

std::optional<double> stored_number(const SQLite::Column& column) {
  return column.isNull() ? std::nullopt : std::optional(column.getDouble());
}

std::optional<Seconds> stored_time(const SQLite::Column& column) {
  return column.isNull() ? std::nullopt : std::optional(Seconds(column.getDouble()));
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

}  // namespace

bool is_possible_energy(Energy energy, std::int64_t nodes, Seconds elapsed) {
  // Twice that of a node with eight of the hungriest GPUs.
  constexpr double most_node_watts = 30'000;
  return energy <= watts(most_node_watts * static_cast<double>(nodes)) * std::max(elapsed, Seconds(1));
}

std::string History::default_path() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value ? value : "");
  };
  if (!variable("ECOS_BROKER_DB").empty()) return variable("ECOS_BROKER_DB");
  const std::string data = variable("XDG_DATA_HOME");
  return (data.empty() ? variable("HOME") + "/.local/share" : data) + "/ecos/history.db";
}

Result<History> History::open(const std::string& path) {
  return with_database(path, [&]() -> Result<History> {
    History history;
    history.database_ = ECOS_TRY(open_history_file(exists(path) ? path : ":memory:"));
    history.any_run_ = std::make_shared<SQLite::Statement>(
        *history.database_,
        "SELECT 1 FROM records WHERE tag = ?1 UNION ALL SELECT 1 FROM sacct_jobs WHERE name = ?1 LIMIT 1");
    return history;
  });
}

bool History::knows(const std::string& application) const {
  return with_database("",
                       [&]() -> Result<bool> {
                         const bool found = bound(*any_run_, application).executeStep();
                         any_run_->reset();
                         return found;
                       })
      .value_or(true);
}

Result<std::vector<PastRun>> History::runs_of(const std::string& application, std::vector<JobRecord> records) const {
  return with_database(database_->getFilename(), [&]() -> Result<std::vector<PastRun>> {
    SQLite::Statement lines(*database_, "SELECT line FROM records WHERE tag = ? ORDER BY start DESC LIMIT 20000");
    for (bound(lines, application); lines.executeStep();) {
      if (auto record = parse_record(lines.getColumn(0).getString())) records.push_back(std::move(*record));
    }
    std::set<std::uint64_t> seen;
    std::erase_if(records, [&](const JobRecord& record) { return !seen.insert(record.fingerprint()).second; });
    std::vector<PastRun> runs = merge_runs(std::move(records));
    SQLite::Statement rows(
        *database_,
        "SELECT cluster, job, node_list, partition, nodes, cores, elapsed, energy_j, scope, state FROM sacct_jobs "
        "WHERE name = ? AND elapsed > 0 AND nodes > 0 ORDER BY submit DESC LIMIT 2000");
    const auto text = [&](int column) { return rows.getColumn(column).getString(); };
    for (bound(rows, application); rows.executeStep();) {
      runs.push_back({text(0), text(1), "", slurm::first_host(text(2)), text(3), rows.getColumn(4).getInt64(),
                      rows.getColumn(5).getInt64(), std::nullopt, Seconds(rows.getColumn(6).getDouble()),
                      sacct_energy(stored_number(rows.getColumn(7))),
                      text(8) == "node" ? criteria::Scope::node : criteria::Scope::package, is_success(text(9))});
    }
    for (PastRun& run : runs) {
      if (run.energy && !is_possible_energy(*run.energy, run.nodes, run.elapsed)) run.energy.reset();
    }
    return runs;
  });
}

Result<std::vector<QueueJob>> History::queue_of(const std::string& cluster, Seconds now) const {
  return with_database(database_->getFilename(), [&]() -> Result<std::vector<QueueJob>> {
    SQLite::Statement rows(
        *database_,
        "SELECT job, user, partition, cores, time_limit, submit, start, end FROM sacct_jobs "
        "WHERE cluster = ? AND submit > 0 AND submit <= ? ORDER BY submit DESC, job DESC LIMIT 100000");
    const auto text = [&](int column) { return rows.getColumn(column).getString(); };
    std::vector<QueueJob> jobs;
    for (bound(rows, cluster, now.count()); rows.executeStep();) {
      jobs.push_back({text(0), text(1), text(2), rows.getColumn(3).getInt64(), Seconds(rows.getColumn(4).getDouble()),
                      Seconds(rows.getColumn(5).getDouble()), stored_time(rows.getColumn(6)),
                      stored_time(rows.getColumn(7))});
    }
    std::ranges::reverse(jobs);
    return jobs;
  });
}

}  // namespace ecos::broker
