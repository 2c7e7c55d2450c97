#include "ecos/ecosd/jobs/store.hpp"

#include <unistd.h>

#include <atomic>
#include <mutex>

#include "ecos/base/time.hpp"
#include "ecos/ecosd/jobs/record_files.hpp"

namespace ecos {
namespace {

constexpr std::size_t most_unwritten = 10'000;
constexpr Seconds store_retry{2};
constexpr Seconds recent_lifetime{300};

struct Places {
  std::string state_dir;
  std::optional<std::string> shared;
  int keep_months;

  explicit Places(const DaemonConfig& config)
      : state_dir(config.state_dir), shared(config.jobs.shared_records), keep_months(config.jobs.keep_months) {}
  std::string records() const { return state_dir + "/records"; }
  std::string outbox() const { return state_dir + "/outbox"; }
};

Result<> empty_outbox(const Places& places) {
  // So that a folder which the unit's sandbox locks is told of at the start, and not at the first job's end.
  if (::access(places.shared->c_str(), W_OK) != 0) return fail("{}: {}", *places.shared, errno_text());
  for (const std::string& name : list_directory(places.outbox())) {
    if (!name.ends_with(".json")) continue;
    const std::string path = places.outbox() + '/' + name;
    const auto record = parse_record(ECOS_TRY(read_file(path, max_record_bytes)));
    if (record) ECOS_TRY(append_record(*places.shared, *record, places.keep_months));
    ::unlink(path.c_str());
  }
  return {};
}

}  // namespace

/// What the control loop has handed over and the local worker has not yet written.
struct JobStore::Backlog {
  std::mutex mutex;
  std::deque<std::pair<JobRecord, JobRecord>> records;
  std::optional<std::string> state;
  std::atomic<bool> outbox_filled = true;
  /// Of the last attempt at the outbox.
  std::string shared_error;

  Result<> write(const Places& places) {
    std::unique_lock lock(mutex);
    while (!records.empty()) {
      const auto [exact, shown] = records.front();
      lock.unlock();
      if (places.shared) {
        ECOS_TRY(make_directories(places.outbox(), 0700));
        const std::string name = fmt::format("{}/{:.3f}-{}.json", places.outbox(), shown.start.count(), shown.job);
        ECOS_TRY(replace_file(name, format_record(shown), Survive::power_loss));
        outbox_filled = true;
      }
      ECOS_TRY(make_directories(places.records(), 0700));
      ECOS_TRY(append_record(places.records(), exact, places.keep_months));
      lock.lock();
      records.pop_front();
    }
    const std::optional<std::string> text = state;
    lock.unlock();
    if (!text) return {};
    ECOS_TRY(make_directories(places.state_dir));
    ECOS_TRY(replace_file(places.state_dir + "/jobs", *text, Survive::power_loss, 0600));
    lock.lock();
    if (state == text) state.reset();
    return {};
  }

  Result<> copy(const Places& places) {
    if (!places.shared || !outbox_filled.exchange(false)) return {};
    const Result<> copied = empty_outbox(places);
    if (!copied) outbox_filled = true;
    const std::scoped_lock lock(mutex);
    shared_error = copied ? "" : copied.error().message;
    return {};
  }
};

JobStore::JobStore(const DaemonConfig& config)
    : config_(config), backlog_(std::make_shared<Backlog>()), shared_(std::make_shared<Worker>(1000)), local_(2) {}

void JobStore::add(JobRecord exact, JobRecord shown) {
  post(shown);
  {
    const std::scoped_lock lock(backlog_->mutex);
    if (backlog_->records.size() < most_unwritten) backlog_->records.emplace_back(std::move(exact), std::move(shown));
  }
  flush_local();
}

void JobStore::save(std::string text) {
  {
    const std::scoped_lock lock(backlog_->mutex);
    backlog_->state = std::move(text);
  }
  flush_local();
}

// A task that is dropped because others are waiting loses nothing: each writes the whole backlog.
void JobStore::flush_local() {
  local_.post([backlog = backlog_, places = Places(config_), shared = std::weak_ptr(shared_)] {
    const Result<> written = backlog->write(places);
    const auto worker = shared.lock();
    if (worker && places.shared && backlog->outbox_filled) worker->post([=] { return backlog->copy(places); });
    return written;
  });
}

void JobStore::flush_shared() {
  shared_->post([backlog = backlog_, places = Places(config_)] { return backlog->copy(places); });
}

void JobStore::post(const JobRecord& record) {
  const auto& folder = config_.jobs.shared_records;
  if (!folder) return;
  shared_->post([shared = *folder, record] { return at(shared, post_recent(shared, record)); });
  if (record.state != "running") to_withdraw_.emplace_back(after(steady_now(), recent_lifetime), record);
  if (std::exchange(swept_, true)) return;
  shared_->post([shared = *folder, node = record.node] {
    sweep_recent(shared, node);
    return Result<>();
  });
}

void JobStore::withdraw(const JobRecord& record) {
  if (!config_.jobs.shared_records) return;
  shared_->post([shared = *config_.jobs.shared_records, record] {
    withdraw_recent(shared, record);
    return Result<>();
  });
}

void JobStore::maintain() {
  const SteadyTime now = steady_now();
  for (; !to_withdraw_.empty() && to_withdraw_.front().first <= now; to_withdraw_.pop_front()) {
    withdraw(to_withdraw_.front().second);
  }
  if (now < next_retry_) return;
  next_retry_ = after(now, store_retry);
  if (!local_.trouble().empty()) flush_local();
  if (config_.jobs.shared_records && backlog_->outbox_filled && shared_->drain(Seconds(0))) flush_shared();
}

void JobStore::add_faults(Faults& faults) const {
  if (const std::string trouble = local_.trouble(); !trouble.empty()) {
    faults.push_back({"job_records", Severity::warning, "job records cannot be written: " + trouble,
                      "free some space in state_dir; until then they wait in memory"});
  }
  std::string trouble = shared_->trouble();
  if (const std::scoped_lock lock(backlog_->mutex); !backlog_->shared_error.empty()) trouble = backlog_->shared_error;
  if (config_.jobs.shared_records && !trouble.empty()) {
    faults.push_back({"shared_records", Severity::warning, "job records cannot be shared: " + trouble,
                      "let root write to jobs.shared_records, outside /usr, /etc and /root; the records "
                      "wait in state_dir"});
  }
}

}  // namespace ecos
