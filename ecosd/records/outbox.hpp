#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "ecos/config/daemon_config.hpp"
#include "ecos/ecosd/records/record_files.hpp"

namespace ecos {

/// The settings that a task which writes records takes along.
struct RecordPlaces {
  std::string run_dir;
  std::string state_dir;
  std::optional<std::string> shared;
  bool is_private = false;
  Retention retention;

  RecordPlaces(const DaemonConfig& config, std::optional<Seconds> today);
};

/// The records on their way into `state_dir`/records and the shared folder. Each of the two has a thread, so that
/// neither waits for the other. A record lies in `run_dir`/outbox until the first has it, and then in
/// `state_dir`/outbox until the second has it too. So a crash loses none, and none is written twice.
class Outbox {
 public:
  /// Takes over what an earlier daemon left.
  explicit Outbox(const RecordPlaces& places);

  /// With `in_doubt`, it may have been written before.
  void add(const RecordPlaces& places, const JobRecord& exact, const JobRecord& shown, bool in_doubt);
  /// Lets the threads have what was added.
  void release();
  bool holds(const JobRecord& record) const;

  /// Both block. Each is for one thread.
  Result<> write_local(const RecordPlaces& places);
  Result<> write_shared(const RecordPlaces& places);

  bool waits_for_shared() const;
  std::size_t waiting() const;
  /// Why the last user's own copy could not be written.
  std::string user_trouble() const;
  /// Logs the records that are on no disk.
  void tell_of_unsafe(const RecordPlaces& places) const;

 private:
  struct Entry {
    std::string name;
    /// Only if `run_dir` did not take it.
    std::string text;
    bool in_doubt = false;
    bool local = false;
    bool shared = false;
  };
  using Queue = std::deque<std::shared_ptr<Entry>>;

  void enqueue(const std::shared_ptr<Entry>& entry);
  std::shared_ptr<Entry> first_of(const Queue& queue) const;
  /// True if both have it now.
  bool finish(Queue& queue, bool Entry::* done);

  mutable std::mutex mutex_;
  Queue added_;
  Queue for_local_;
  Queue for_shared_;
  std::string user_trouble_;
  Written written_local_;
  /// The shared folder's thread has these: what it has looked through, and the nodes whose files it has closed or must.
  Written written_shared_;
  std::set<std::string> stems_;
  std::optional<std::pair<std::string, std::set<std::string>>> closed_;
};

}  // namespace ecos
