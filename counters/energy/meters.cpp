#include "ecos/counters/energy/meters.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/counters/energy/accumulator.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

constexpr Seconds quick{0.01};
constexpr Seconds hung{10};
constexpr Seconds stale_age{1.5};
/// A call to a GPU can take 10 ms of CPU time, and its counter moves only about ten times a second. So between samples
/// it rests for many times as long as it took, within these bounds.
constexpr Seconds quick_for_gpu{0.025};
constexpr Seconds least_gpu_rest{0.2};
constexpr Seconds most_gpu_rest{1};
constexpr double gpu_rest_factor = 50;

}  // namespace

/// The meters of one source. Its thread owns a share of it, because a read that hangs cannot be joined.
class EnergyMeters::Reader {
 public:
  void add(const Meter& meter, std::size_t reading, bool late) {
    channels_.push_back({Attribute(meter.path), meter.read, EnergyAccumulator(meter), reading, late});
    gpu_ = meter.domain == EnergyDomain::gpu;
  }

  /// Its total stays.
  void retire(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    for (Channel& channel : channels_) channel.retired = channel.retired || channel.file.path() == path;
    stopping_ = std::ranges::all_of(channels_, &Channel::retired);
    changed_.notify_all();
  }

  void run() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return busy_ || stopping_; });
      if (stopping_) return;
      for (Channel& channel : channels_) {
        if (channel.retired) continue;
        lock.unlock();
        const auto [text, time] = read_promptly(channel);
        lock.lock();
        channel.energy.update(text, time);
      }
      const Seconds took = steady_now() - asked_;
      was_quick_ = took < (gpu_ ? quick_for_gpu : quick);
      answered_ = steady_now();
      busy_ = false;
      if (std::exchange(ends_sample_, false)) {
        if (gpu_) rests_until_ = after(answered_, std::clamp(took * gpu_rest_factor, least_gpu_rest, most_gpu_rest));
        for (Channel& channel : channels_) {
          if (const auto power = channel.energy.end_sample(); power || !gpu_) channel.power = power;
        }
      }
      changed_.notify_all();
    }
  }

  /// A reading between two samples adds to the totals only, so that a sample's power always spans the whole sample.
  void request(bool ends_sample) {
    const std::scoped_lock lock(mutex_);
    if (ends_sample && steady_now() < rests_until_) return;
    ends_sample_ = ends_sample_ || ends_sample;
    if (stopping_ || std::exchange(busy_, true)) return;
    asked_ = steady_now();
    changed_.notify_all();
  }

  void stop() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }

  /// The dies of a package have a channel each, and share a reading.
  void add_to(std::vector<EnergyReading>& readings, SteadyTime deadline, std::vector<MeterMark>* marks) {
    std::unique_lock lock(mutex_);
    // No sample waits for a GPU, but the first reading and a job's start or end do.
    const bool wanted = !gpu_ || answered_ == SteadyTime() || (marks != nullptr && deadline > steady_now());
    if (!stopping_ && wanted && was_quick_ && asked_ > after(deadline, Seconds(-1))) {
      was_quick_ = changed_.wait_until(lock, deadline, [this] { return !busy_; });
    }
    for (Channel& channel : channels_) {
      if (const auto last = channel.energy.last(); last && marks && !channel.retired) {
        marks->push_back({channel.file.path(), last->value, last->time.time_since_epoch()});
      }
      EnergyReading& reading = readings[channel.reading];
      const auto power = marks ? std::nullopt : channel.power;
      if (!marks && !gpu_) channel.power.reset();
      reading.total += channel.energy.total();
      reading.gaps += channel.energy.gaps() + (channel.late ? 1 : 0);
      if (channel.retired) continue;
      if (const auto last = channel.energy.last()) reading.read_at = last->time;
      reading.silent = reading.silent || channel.energy.silent();
      reading.stale = reading.stale || (gpu_ && steady_now() - answered_ > stale_age);
      reading.power = reading.power && power ? std::optional(*reading.power + *power) : std::nullopt;
      reading.up =
          reading.up && channel.energy.readable() && !reading.silent && !(busy_ && steady_now() - asked_ > hung);
    }
  }

  void add_missed(std::span<const MeterMark> marks, std::vector<std::optional<Energy>>& missed) {
    const std::scoped_lock lock(mutex_);
    for (const Channel& channel : channels_) {
      const auto mark = std::ranges::find(marks, channel.file.path(), &MeterMark::path);
      const auto energy = mark == marks.end()
                              ? std::nullopt
                              : channel.energy.missed_since({mark->value, after(SteadyTime(), mark->uptime)});
      std::optional<Energy>& sum = missed[channel.reading];
      sum = sum && energy ? std::optional(*sum + *energy) : std::nullopt;
    }
  }

 private:
  struct Channel {
    Attribute file;
    std::function<std::optional<std::string>()> call;
    EnergyAccumulator energy;
    std::size_t reading;
    /// It appeared after the start, which counts as a gap.
    bool late = false;
    bool retired = false;
    Seconds last_read_took{};
    /// Of the last sample, until it is collected.
    std::optional<Power> power;
  };

  /// A thread that is held up between reading a meter and the clock would report a false power, twice. So a read that
  /// took much longer than the last one is repeated.
  static std::pair<std::optional<std::string>, SteadyTime> read_promptly(Channel& channel) {
    const Seconds limit = channel.last_read_took * 2 + Seconds(0.001);
    for (int attempt = 1;; ++attempt) {
      const SteadyTime start = steady_now();
      auto text = channel.call ? channel.call() : channel.file.text();
      const SteadyTime end = steady_now();
      channel.last_read_took = end - start;
      if (channel.last_read_took <= limit || attempt == 2) return {std::move(text), end};
    }
  }

  std::vector<Channel> channels_;
  std::mutex mutex_;
  std::condition_variable changed_;
  SteadyTime asked_;
  SteadyTime answered_;
  SteadyTime rests_until_;
  bool gpu_ = false;
  bool busy_ = false;
  bool ends_sample_ = false;
  bool was_quick_ = true;
  bool stopping_ = false;
};

std::string EnergyReading::name() const {
  const std::string_view text = energy_domain_names.of(domain);
  if (!card.empty()) return fmt::format("{} {}", text, card);
  return socket ? fmt::format("{} {}", text, *socket) : std::string(text);
}

EnergyMeters::EnergyMeters(const std::vector<Meter>& meters) : started_(steady_now()) {
  start_readers(meters, false);
  request();
  collect(after(steady_now(), Seconds(0.2)));
}

void EnergyMeters::adopt(const std::vector<Meter>& meters) {
  const auto among = [](const std::vector<Meter>& some, const Meter& meter) {
    return std::ranges::any_of(some, [&](const Meter& each) { return each.path == meter.path; });
  };
  std::vector<Meter> fresh = meters;
  std::erase_if(fresh, [&](const Meter& meter) { return among(meters_, meter); });
  const auto replaced = [&](const Meter& old) {
    return !among(meters, old) && std::ranges::any_of(fresh, [&](const Meter& meter) {
      return meter.domain == old.domain && meter.socket == old.socket && meter.card == old.card;
    });
  };
  for (const Meter& old : meters_) {
    if (!replaced(old)) continue;
    for (const auto& reader : readers_) reader->retire(old.path);
  }
  std::erase_if(meters_, replaced);
  start_readers(fresh, true);
}

void EnergyMeters::start_readers(const std::vector<Meter>& meters, bool late) {
  std::map<std::string, std::shared_ptr<Reader>> by_source;
  for (const Meter& meter : meters) {
    auto reading = std::ranges::find_if(readings_, [&](const EnergyReading& each) { return each.is_of(meter); });
    if (reading == readings_.end())
      reading = readings_.insert(reading, {meter.source, meter.domain, meter.socket, meter.card});
    reading->source = meter.source;
    meters_.push_back(meter);
    auto& reader = by_source[meter.source + meter.card];
    if (!reader) reader = readers_.emplace_back(std::make_shared<Reader>());
    reader->add(meter, static_cast<std::size_t>(reading - readings_.begin()), late);
  }
  for (const auto& each : by_source) std::thread([reader = each.second] { reader->run(); }).detach();
}

EnergyMeters::~EnergyMeters() {
  for (const auto& reader : readers_) reader->stop();
}

void EnergyMeters::request() {
  for (const auto& reader : readers_) reader->request(true);
}

void EnergyMeters::collect(SteadyTime deadline) { gather(readings_, deadline, nullptr); }

MeterSnapshot EnergyMeters::snapshot(SteadyTime deadline) {
  MeterSnapshot snapshot{readings_, {}};
  if (deadline > steady_now()) {
    for (const auto& reader : readers_) reader->request(false);
  }
  gather(snapshot.readings, deadline, &snapshot.marks);
  return snapshot;
}

std::vector<std::optional<Energy>> EnergyMeters::missed_since(std::span<const MeterMark> marks) const {
  std::vector<std::optional<Energy>> missed(readings_.size(), Energy());
  for (const auto& reader : readers_) reader->add_missed(marks, missed);
  return missed;
}

void EnergyMeters::gather(std::vector<EnergyReading>& readings, SteadyTime deadline, std::vector<MeterMark>* marks) {
  for (EnergyReading& reading : readings) {
    reading.added = std::exchange(reading.total, Energy());
    reading.power = Power();
    reading.up = true;
    reading.silent = reading.stale = false;
    reading.gaps = 0;
  }
  for (const auto& reader : readers_) reader->add_to(readings, deadline, marks);
  for (EnergyReading& reading : readings) reading.added = reading.total - reading.added;
}

Fault silent_meters(const std::vector<std::string>& names) {
  return {"energy_zero", Severity::warning,
          fmt::format("these meters read 0 W, and are left out: {}", join(names, ", ")),
          "turn power reporting on in the firmware or the BMC; ECOS uses the other meters until these move"};
}

void EnergyMeters::add_faults(Faults& faults) const {
  std::vector<std::string> silent;
  std::vector<std::string> down;
  for (const EnergyReading& reading : readings_) {
    if (!reading.up) (reading.silent ? silent : down).push_back(reading.name());
  }
  if (!silent.empty()) faults.push_back(silent_meters(silent));
  if (!down.empty()) {
    faults.push_back({"energy_gap", Severity::warning, "energy cannot be read for: " + join(down, ", "),
                      "ecosd must run as root; otherwise see the kernel log. The totals leave out what is missed"});
  }
}

}  // namespace ecos
