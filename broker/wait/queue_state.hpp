#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "ecos/broker/slurm/queue_job.hpp"

namespace ecos::broker {

/// The scale on which waits are learnt and scored: log10(60 s + wait).
double log_wait(Seconds wait);
Seconds wait_of_log(double value);

/// What a job meets when it is submitted.
struct WaitFeatures {
  /// Always equally many. The unknown is NaN.
  std::vector<float> values;
  /// A rule of thumb for the log wait. Unlike trees, it follows waits that are longer than any before.
  double guess = 0;
};

/// A site's queue as an onlooker knows it. It is told of events in their order, and never reads a job's start or end,
/// so nothing that is derived from it can depend on the future.
class QueueState {
 public:
  QueueState() = default;
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;

  /// Jobs are numbered from zero, in the order of submission.
  void submit(const QueueJob& job);
  void start(std::size_t number, Seconds now);
  /// It ended, or was cancelled while it waited.
  void leave(std::size_t number, Seconds now);

  std::size_t size() const { return jobs_.size(); }
  WaitFeatures features(const QueueJob& job, Seconds now) const;
  /// How many jobs like this one its user has just submitted in a row.
  std::size_t burst_before(const QueueJob& job) const;
  Seconds submitted(std::size_t number) const { return jobs_[number].submit; }
  /// Its wait if it has started, or else how long it has been seen to wait.
  Seconds waited(std::size_t number, Seconds now) const;
  bool has_started(std::size_t number) const { return jobs_[number].started; }

 private:
  /// The circles of jobs that a job belongs to, from the widest. `shape` is a rough size and limit in a partition, and
  /// `twins` are one user's equal requests.
  enum Circle : std::uint8_t { site, partition, shape, user, twins, circle_count };

  struct Group {
    /// The numbers of the jobs that wait.
    std::set<std::size_t> line;
    double waiting_cores = 0;
    double waiting_work = 0;
    double running = 0;
    double running_cores = 0;
    double peak_cores = 0;
    std::size_t burst = 0;
    std::optional<std::size_t> last_submitted;
    std::optional<Seconds> last_start;
    std::optional<double> last_wait;
    std::optional<double> usual_wait;
    std::optional<double> usual_run;
    /// Starts, fading with their age at `last_start`.
    double recent_starts = 0;
  };

  /// Jobs of a partition whose cores round to the same power of two.
  struct SizeClass {
    double waiting = 0;
    std::optional<Seconds> last_start;
    double last_wait = 0;
  };

  struct Partition {
    std::array<SizeClass, 24> sizes{};
    /// The cores that running jobs give back at their limits.
    std::map<Seconds, double> releases;
  };

  struct Tracked {
    std::array<Group*, circle_count> groups{};
    Partition* place = nullptr;
    double cores = 0;
    Seconds limit{};
    Seconds submit{};
    std::optional<Seconds> wait_ended;
    bool started = false;
  };

  static std::array<std::uint64_t, circle_count> keys_of(const QueueJob& job);
  static std::size_t size_class(double cores);
  const Group& group(std::uint64_t key) const;
  void stop_waiting(std::size_t number, Seconds now);
  void describe(const Group& group, double cores, Seconds now, std::vector<float>& out) const;
  static void describe(const Partition& place, double cores, double free, Seconds now, std::vector<float>& out);
  std::optional<double> outlook(const Group& group, Seconds now) const;

  std::deque<Tracked> jobs_;
  std::unordered_map<std::uint64_t, Group> groups_;
  std::unordered_map<std::uint64_t, Partition> partitions_;
  Group nobody_;
  Partition nowhere_;
};

}  // namespace ecos::broker
