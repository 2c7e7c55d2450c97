#include "ecos/ecosd/records/outbox.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/ecosd/log.hpp"
#include "ecos/ecosd/records/shared_folder.hpp"

namespace ecos {
namespace {

/// `run_dir` is memory.
constexpr std::size_t most_unwritten = 10'000;

std::string outbox_in(const std::string& folder) { return folder + "/outbox"; }
std::string path_in(const std::string& folder, const std::string& name) { return outbox_in(folder) + '/' + name; }
std::string entry_name(const JobRecord& record) {
  return fmt::format("{:.3f}-{}.json", record.start.count(), record.job);
}

Result<> put_in(const std::string& folder, const std::string& name, std::string_view text, Survive survive) {
  ECOS_TRY(make_directories(outbox_in(folder), 0700));
  return replace_file(path_in(folder, name), text, survive, 0600);
}

/// An entry is the record that users are shown and then the exact one, a line each. Release 0.1 has only the first.
struct EntryRecords {
  std::string text;
  JobRecord shown;
  JobRecord exact;
};

/// Nothing if it is damaged or has been removed.
std::optional<EntryRecords> read_entry(const RecordPlaces& places, const std::string& name, std::string text) {
  for (const std::string& folder : {places.run_dir, places.state_dir}) {
    if (text.empty()) text = read_file(path_in(folder, name), 2 * max_record_bytes).value_or("");
  }
  const auto lines = words(text, "\n");
  auto shown = parse_record(lines.empty() ? "" : lines.front());
  auto exact = parse_record(lines.empty() ? "" : lines.back());
  if (shown && exact) return EntryRecords{std::move(text), std::move(*shown), std::move(*exact)};
  log(Severity::warning, fmt::format("the waiting job record {} cannot be read, and is dropped", name));
  return std::nullopt;
}

}  // namespace

RecordPlaces::RecordPlaces(const DaemonConfig& config, std::optional<Seconds> today)
    : run_dir(config.run_dir),
      state_dir(config.state_dir),
      shared(config.jobs.shared_records),
      is_private(config.jobs.is_private),
      retention{config.jobs.keep_months, today} {}

Outbox::Outbox(const RecordPlaces& places) {
  const std::vector<std::string> written = list_directory(outbox_in(places.state_dir));
  for (const std::string& name : written) {
    if (name.ends_with(".json")) enqueue(std::make_shared<Entry>(Entry{name, "", true, true}));
  }
  for (const std::string& name : list_directory(outbox_in(places.run_dir))) {
    if (std::ranges::binary_search(written, name) || !name.ends_with(".json")) {
      ::unlink(path_in(places.run_dir, name).c_str());
    } else {
      enqueue(std::make_shared<Entry>(Entry{name, "", true, false, !places.shared}));
    }
  }
  for (const std::string& name : list_directory(places.state_dir + "/records")) {
    if (const auto stem = stem_of_month_file(name)) stems_.insert(*stem);
  }
}

void Outbox::enqueue(const std::shared_ptr<Entry>& entry) {
  if (!entry->local) for_local_.push_back(entry);
  if (!entry->shared) for_shared_.push_back(entry);
}

void Outbox::add(const RecordPlaces& places, const JobRecord& exact, const JobRecord& shown, bool in_doubt) {
  const auto entry = std::make_shared<Entry>(
      Entry{entry_name(exact), format_record(shown) + format_record(exact), in_doubt, false, !places.shared});
  std::unique_lock lock(mutex_);
  if (for_local_.size() >= most_unwritten) {
    log(Severity::error, "too many job records wait for state_dir; this one is lost: " + format_record(exact));
    return;
  }
  lock.unlock();
  if (put_in(places.run_dir, entry->name, entry->text, Survive::crash)) entry->text = {};
  lock.lock();
  added_.push_back(entry);
}

void Outbox::release() {
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : std::exchange(added_, {})) enqueue(entry);
}

bool Outbox::holds(const JobRecord& record) const {
  const std::scoped_lock lock(mutex_);
  const auto same = [name = entry_name(record)](const auto& entry) { return entry->name == name; };
  return std::ranges::any_of(for_local_, same) || std::ranges::any_of(for_shared_, same);
}

std::shared_ptr<Outbox::Entry> Outbox::first_of(const Queue& queue) const {
  const std::scoped_lock lock(mutex_);
  return queue.empty() ? nullptr : queue.front();
}

bool Outbox::finish(Queue& queue, bool Entry::* done) {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Entry> entry = queue.front();
  queue.pop_front();
  (*entry).*done = true;
  return entry->local && entry->shared;
}

Result<> Outbox::write_local(const RecordPlaces& places) {
  const std::string records = places.state_dir + "/records";
  while (const auto entry = first_of(for_local_)) {
    if (const auto content = read_entry(places, entry->name, entry->text)) {
      ECOS_TRY(make_directories(records, 0700));
      const Fd folder = ECOS_TRY(open_file(records, O_RDONLY | O_DIRECTORY));
      const Appending how{places.retention, entry->in_doubt ? &written_local_ : nullptr};
      ECOS_TRY(at(records, content->exact.idle() ? append_idle_record(folder, content->exact, how, 0700)
                                                 : append_record(folder, content->exact, how)));
      std::unique_lock lock(mutex_);
      const bool shared = entry->shared;
      lock.unlock();
      if (!shared) ECOS_TRY(put_in(places.state_dir, entry->name, content->text, Survive::power_loss));
    }
    ::unlink(path_in(places.run_dir, entry->name).c_str());
    if (finish(for_local_, &Entry::local)) ::unlink(path_in(places.state_dir, entry->name).c_str());
  }
  written_local_.clear();
  return {};
}

Result<> Outbox::write_shared(const RecordPlaces& places) {
  const SharedFolder folder = ECOS_TRY(SharedFolder::open(*places.shared, places.is_private));
  const auto close_files = [&]() -> Result<> {
    const auto wanted = places.is_private ? std::optional(std::pair(*places.shared, stems_)) : std::nullopt;
    if (wanted && closed_ != wanted) ECOS_TRY(folder.close_files_of(stems_));
    closed_ = wanted;
    return {};
  };
  ECOS_TRY(close_files());
  while (const auto entry = first_of(for_shared_)) {
    if (const auto content = read_entry(places, entry->name, entry->text)) {
      stems_.insert(file_stem(content->shown.node));
      ECOS_TRY(close_files());
      const Appending how{places.retention, entry->in_doubt ? &written_shared_ : nullptr};
      ECOS_TRY(folder.append(content->shown, content->exact, how));
      const Result<> copied = folder.append_for_user(content->shown, how);
      const std::scoped_lock lock(mutex_);
      // A record of idle time has no user's copy, and so does not show that the trouble is over.
      if (!places.is_private || !content->shown.idle()) user_trouble_ = copied ? "" : copied.error().message;
    }
    if (finish(for_shared_, &Entry::shared)) ::unlink(path_in(places.state_dir, entry->name).c_str());
  }
  written_shared_.clear();
  return {};
}

bool Outbox::waits_for_shared() const { return first_of(for_shared_) != nullptr; }

std::size_t Outbox::waiting() const {
  const std::scoped_lock lock(mutex_);
  return std::max(for_local_.size(), for_shared_.size());
}

std::string Outbox::user_trouble() const {
  const std::scoped_lock lock(mutex_);
  return user_trouble_;
}

void Outbox::tell_of_unsafe(const RecordPlaces& places) const {
  const std::scoped_lock lock(mutex_);
  std::size_t waiting = 0;
  for (const auto& entry : for_local_) {
    if (entry->text.empty()) {
      ++waiting;
    } else {
      log(Severity::error,
          fmt::format("neither state_dir nor run_dir takes this job record: {}", words(entry->text, "\n").back()));
    }
  }
  if (waiting == 0) return;
  log(Severity::warning, fmt::format("{} records are not yet in state_dir, and wait in {}; mend its file system and "
                                     "start ecosd before the next reboot",
                                     waiting, outbox_in(places.run_dir)));
}

}  // namespace ecos
