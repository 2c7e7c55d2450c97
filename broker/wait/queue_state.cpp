#include "ecos/broker/wait/queue_state.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ecos::broker {
namespace {

constexpr Seconds wait_floor{60};
constexpr Seconds burst_gap{300};
constexpr Seconds start_memory{3 * 3600};
constexpr double unknown_feature = std::numeric_limits<double>::quiet_NaN();

std::uint64_t key_with(std::uint64_t key, std::uint64_t part) {
  key = (key ^ part) * 0x9E3779B97F4A7C15U;
  return key ^ (key >> 29U);
}

std::uint64_t key_with(std::uint64_t key, const std::string& text) {
  for (const char c : text) key = key_with(key, static_cast<unsigned char>(c));
  return key_with(key, text.size());
}

void blend_in(std::optional<double>& average, double value) {
  average = std::lerp(average.value_or(value), value, 0.15);
}

void add_features(std::vector<float>& out, std::initializer_list<double> values) {
  // XGBoost refuses infinity, which an absurd request would round to.
  for (const double value : values) out.push_back(static_cast<float>(std::clamp(value, -1e30, 1e30)));
}

double seconds_since(std::optional<Seconds> then, Seconds now) {
  return then ? (now - *then).count() : unknown_feature;
}

double cores_asked(const QueueJob& job) { return static_cast<double>(std::max<std::int64_t>(job.cores, 1)); }

double faded_starts(double starts, std::optional<Seconds> last, Seconds now) {
  return last ? starts * std::exp((*last - now) / start_memory) : 0;
}

}  // namespace

double log_wait(Seconds wait) { return std::log10((wait_floor + std::max(wait, Seconds())).count()); }

Seconds wait_of_log(double value) { return std::max(Seconds(std::pow(10, value)) - wait_floor, Seconds()); }

std::size_t QueueState::size_class(double cores) {
  return std::min(static_cast<std::size_t>(std::lround(std::log2(cores))), Partition().sizes.size() - 1);
}

std::array<std::uint64_t, QueueState::circle_count> QueueState::keys_of(const QueueJob& job) {
  const std::uint64_t place = key_with(1U << 10U, job.partition);
  const std::uint64_t owner = key_with(1U << 11U, job.user);
  const auto length = static_cast<std::uint64_t>(log_wait(job.limit) * 1.5);
  const auto limit = static_cast<std::uint64_t>(log_wait(job.limit) * 100);
  return {0, place, key_with(key_with(place, size_class(cores_asked(job))), length), owner,
          key_with(key_with(key_with(place, job.user), static_cast<std::uint64_t>(job.cores)), limit)};
}

const QueueState::Group& QueueState::group(std::uint64_t key) const {
  const auto found = groups_.find(key);
  return found == groups_.end() ? nobody_ : found->second;
}

std::size_t QueueState::burst_before(const QueueJob& job) const {
  const Group& own = group(keys_of(job)[user]);
  return own.last_submitted && job.submit - submitted(*own.last_submitted) < burst_gap ? own.burst : 0;
}

Seconds QueueState::waited(std::size_t number, Seconds now) const {
  return jobs_[number].wait_ended.value_or(now) - jobs_[number].submit;
}

void QueueState::submit(const QueueJob& job) {
  const auto keys = keys_of(job);
  const std::size_t number = jobs_.size();
  const std::size_t burst = burst_before(job);
  Tracked& added = jobs_.emplace_back(Tracked{
      .place = &partitions_[keys[partition]], .cores = cores_asked(job), .limit = job.limit, .submit = job.submit});
  for (std::size_t i = 0; i < keys.size(); ++i) {
    Group& joined = *(added.groups[i] = &groups_[keys[i]]);
    joined.line.insert(joined.line.end(), number);
    joined.waiting_cores += added.cores;
    joined.waiting_work += added.cores * added.limit.count();
    joined.last_submitted = number;
  }
  added.groups[user]->burst = burst + 1;
  ++added.place->sizes[size_class(added.cores)].waiting;
}

void QueueState::stop_waiting(std::size_t number, Seconds now) {
  Tracked& job = jobs_[number];
  job.wait_ended = now;
  for (Group* each : job.groups) {
    each->line.erase(number);
    each->waiting_cores -= job.cores;
    each->waiting_work -= job.cores * job.limit.count();
  }
  --job.place->sizes[size_class(job.cores)].waiting;
}

void QueueState::start(std::size_t number, Seconds now) {
  stop_waiting(number, now);
  Tracked& job = jobs_[number];
  job.started = true;
  const double wait = log_wait(now - job.submit);
  for (Group* each : job.groups) {
    ++each->running;
    each->running_cores += job.cores;
    each->peak_cores = std::max(each->peak_cores, each->running_cores);
    each->recent_starts = faded_starts(each->recent_starts, each->last_start, now) + 1;
    each->last_start = now;
    each->last_wait = wait;
    blend_in(each->usual_wait, wait);
  }
  SizeClass& size = job.place->sizes[size_class(job.cores)];
  size.last_start = now;
  size.last_wait = wait;
  job.place->releases[now + job.limit] += job.cores;
}

void QueueState::leave(std::size_t number, Seconds now) {
  const Tracked& job = jobs_[number];
  if (!job.wait_ended) {
    stop_waiting(number, now);
    return;
  }
  for (Group* each : job.groups) {
    --each->running;
    each->running_cores -= job.cores;
    blend_in(each->usual_run, (now - *job.wait_ended).count());
  }
  const Seconds due = *job.wait_ended + job.limit;
  double& released = job.place->releases[due];
  released -= job.cores;
  if (released <= 0) job.place->releases.erase(due);
}

/// The log wait that a group's latest jobs point to: the age of the oldest that waits, or the last wait if longer.
std::optional<double> QueueState::outlook(const Group& group, Seconds now) const {
  if (group.line.empty()) return group.last_wait;
  return std::max(log_wait(waited(*group.line.begin(), now)), group.last_wait.value_or(0));
}

void QueueState::describe(const Group& group, double cores, Seconds now, std::vector<float>& out) const {
  const auto waiting = static_cast<double>(group.line.size());
  const double run = group.usual_run.value_or(unknown_feature);
  const double starts = faded_starts(group.recent_starts, group.last_start, now);
  const bool idle = group.line.empty();
  add_features(
      out, {waiting, group.waiting_work / std::max(group.peak_cores, cores),
            idle ? -1 : waited(*group.line.begin(), now).count(), idle ? -1 : waited(*group.line.rbegin(), now).count(),
            group.running_cores, (group.peak_cores - group.running_cores) / cores,
            group.peak_cores - group.running_cores - group.waiting_cores - cores, seconds_since(group.last_start, now),
            group.last_wait.value_or(unknown_feature), group.usual_wait.value_or(unknown_feature), run,
            // Two estimates of how long the line takes to drain: by the rate of starts, and by run times.
            waiting / (starts + 0.1), group.waiting_cores * run / std::max(group.running_cores, cores)});
}

void QueueState::describe(const Partition& place, double cores, double free, Seconds now, std::vector<float>& out) {
  const std::size_t own = size_class(cores);
  double no_larger_waiting = 0;
  const SizeClass* no_smaller = &place.sizes[own];
  for (std::size_t i = 0; i < place.sizes.size(); ++i) {
    if (i <= own) no_larger_waiting += place.sizes[i].waiting;
    if (i > own && place.sizes[i].last_start > no_smaller->last_start) no_smaller = &place.sizes[i];
  }
  // When the job fits if running jobs use their limits. The steps are bounded to keep a prediction quick.
  Seconds fits = now;
  auto release = place.releases.begin();
  for (int steps = 0; free < cores && release != place.releases.end() && steps < 256; ++steps, ++release) {
    fits = std::max(now, release->first);
    free += release->second;
  }
  add_features(out, {no_larger_waiting, seconds_since(no_smaller->last_start, now), no_smaller->last_wait,
                     (fits - now).count()});
}

WaitFeatures QueueState::features(const QueueJob& job, Seconds now) const {
  const auto keys = keys_of(job);
  const double cores = cores_asked(job);
  const double hours = now.count() / 3600;
  WaitFeatures result;
  result.values.reserve(96);
  add_features(result.values, {cores, job.limit.count(), cores * job.limit.count(), std::fmod(hours, 24),
                               std::fmod(hours, 7 * 24), std::fmod(hours, 24) + job.limit.count() / 3600});
  result.guess = log_wait(Seconds());
  // A circle without a past, as that of a new user, fares like the wider one before it.
  double expected = result.guess;
  for (const std::uint64_t key : keys) {
    const Group& circle = group(key);
    describe(circle, cores, now, result.values);
    expected = outlook(circle, now).value_or(expected);
    result.guess = std::lerp(result.guess, expected, 0.4);
  }
  for (const Circle circle : {user, twins}) {
    const std::optional<std::size_t> last = group(keys[circle]).last_submitted;
    add_features(result.values, {last ? (now - submitted(*last)).count() : unknown_feature,
                                 last ? waited(*last, now).count() : unknown_feature});
  }
  const Group& neighbours = group(keys[partition]);
  const auto place = partitions_.find(keys[partition]);
  describe(place == partitions_.end() ? nowhere_ : place->second, cores,
           neighbours.peak_cores - neighbours.running_cores, now, result.values);
  add_features(result.values, {result.guess});
  return result;
}

}  // namespace ecos::broker
