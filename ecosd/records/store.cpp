#include "ecos/ecosd/records/store.hpp"

#include "ecos/ecosd/records/shared_folder.hpp"
#include "ecos/protocol/jobs/job_messages.hpp"

namespace ecos {
namespace {

constexpr Seconds store_retry{2};
constexpr Seconds stop_patience{0.5};
constexpr Seconds recent_lifetime{300};
constexpr Seconds longest_likely_jump = std::chrono::days(45);
constexpr Seconds longest_doubt = std::chrono::days(1);

}  // namespace

struct JobStore::Shared {
  std::mutex mutex;
  /// What `state_dir`/jobs does not yet hold.
  std::optional<std::string> state;
  /// Of the last attempt at the shared folder's records.
  std::string error;

  Result<> write_local(Outbox& outbox, const RecordPlaces& places) {
    std::unique_lock lock(mutex);
    const std::optional<std::string> text = state;
    lock.unlock();
    ECOS_TRY(outbox.write_local(places));
    if (!text) return {};
    ECOS_TRY(make_directories(places.state_dir));
    ECOS_TRY(replace_file(places.state_dir + "/jobs", *text, Survive::power_loss, 0600));
    lock.lock();
    if (state == text) state.reset();
    return {};
  }

  Result<> write_shared(Outbox& outbox, const RecordPlaces& places) {
    const Result<> written = at(*places.shared, outbox.write_shared(places));
    const std::scoped_lock lock(mutex);
    error = written ? "" : written.error().message;
    return {};
  }

  std::string shared_error() {
    const std::scoped_lock lock(mutex);
    return error;
  }
};

JobStore::JobStore(const DaemonConfig& config)
    : config_(config),
      outbox_(std::make_shared<Outbox>(RecordPlaces(config, std::nullopt))),
      with_workers_(std::make_shared<Shared>()) {}

RecordPlaces JobStore::places() {
  const Seconds boot_date = date_now() - uptime();
  if (boot_date < trusted_boot_date_ + longest_likely_jump) {
    doubted_since_.reset();
    trusted_boot_date_ = std::max(trusted_boot_date_, boot_date);
  } else if (!doubted_since_) {
    doubted_since_ = steady_now();
  } else if (steady_now() - *doubted_since_ > longest_doubt) {
    trusted_boot_date_ = boot_date;
  }
  return {config_, doubted_since_ ? std::nullopt : std::optional(date_now())};
}

void JobStore::add(const JobRecord& exact, const JobRecord& shown) {
  post(shown);
  // After a reboot, `state_dir`/jobs may be older than the job's true record.
  outbox_->add(places(), exact, shown, exact.state == "lost");
}

void JobStore::save(std::string text, Survive survive) {
  const bool saved = replace_file(running_jobs_file(config_.run_dir), text, Survive::crash, 0600).has_value();
  outbox_->release();
  if (survive == Survive::crash && saved) return;
  {
    const std::scoped_lock lock(with_workers_->mutex);
    with_workers_->state = std::move(text);
  }
  flush();
}

// A task that is dropped because others are waiting loses nothing: each writes all that waits.
void JobStore::flush() {
  const RecordPlaces now = places();
  local_.post([own = with_workers_, outbox = outbox_, now] { return own->write_local(*outbox, now); });
  const auto settings = std::pair(now.shared, now.is_private);
  const bool changed = std::exchange(tried_, settings) != settings;
  if (now.shared && (changed || outbox_->waits_for_shared() || !with_workers_->shared_error().empty()))
    shared_.post([own = with_workers_, outbox = outbox_, now] { return own->write_shared(*outbox, now); });
}

void JobStore::post(const JobRecord& record) {
  if (!config_.jobs.shared_records) return;
  const bool sweep = swept_.insert(config_.jobs.is_private ? record.uid : 0).second;
  shared_.post([now = places(), record, sweep] {
    return at(*now.shared, SharedFolder::open(*now.shared, now.is_private).and_then([&](const SharedFolder& folder) {
      return folder.post(record, sweep);
    }));
  });
  if (record.state == "running") return;
  to_withdraw_.emplace_back(after(steady_now(), recent_lifetime), record).second.steps = {};
}

void JobStore::withdraw(const JobRecord& record) {
  if (!config_.jobs.shared_records) return;
  shared_.post([now = places(), record] {
    if (const auto folder = SharedFolder::open(*now.shared, now.is_private)) folder->withdraw(record);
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
  flush();
}

void JobStore::stop() {
  flush();
  local_.drain(stop_patience);
  shared_.drain(stop_patience / 2);
  outbox_->tell_of_unsafe(places());
}

void JobStore::add_faults(Faults& faults) const {
  if (const std::string trouble = local_.trouble(); !trouble.empty()) {
    faults.push_back({"job_records", Severity::warning, "job records cannot be written: " + trouble,
                      "free some space in state_dir; until then they wait in run_dir, which a reboot empties"});
  }
  if (!config_.jobs.shared_records) return;
  std::string trouble = with_workers_->shared_error();
  if (trouble.empty()) trouble = shared_.trouble();
  if (!trouble.empty()) {
    faults.push_back({"shared_records", Severity::warning, "job records cannot be shared: " + trouble,
                      "let root write to jobs.shared_records, outside /usr, /etc and /root; the records "
                      "wait in state_dir"});
  } else if (const std::string own = outbox_->user_trouble(); !own.empty()) {
    faults.push_back({"private_records", Severity::warning, "a user's own copy of a job record was not written: " + own,
                      "check that user's quota, and that they own that folder; root's records are whole"});
  }
}

}  // namespace ecos
