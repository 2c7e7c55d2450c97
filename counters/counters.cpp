#include "ecos/counters/counters.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/counters/likwid/likwid_source.hpp"
#include "ecos/counters/perf/perf_source.hpp"

namespace ecos {
namespace {

constexpr Seconds start_patience{10};
/// Once the loop runs, it waits only long enough to hear that LIKWID cannot work at all.
constexpr Seconds running_patience{0.5};
constexpr Seconds retry_delay{30};
constexpr Seconds meter_search_period{3};
constexpr int samples_to_suspect = 3;
constexpr int samples_to_call_dead = 30;

/// A counter that is reset or wraps unseen gives a count that no core reaches in the time.
bool possible(const ThreadSample& thread, Seconds elapsed) {
  const double seconds = elapsed.count() * 2 + 0.5;
  return thread.cycles < 1e10 * seconds && thread.instructions <= thread.cycles * 16 + 1e6 &&
         thread.misses < 1e10 * seconds && thread.stall_cycles <= thread.cycles * 1.5 + 1e6 &&
         thread.flops <= thread.cycles * 256 + 1e6 && thread.busy.count() < seconds &&
         (thread.instructions > 0 || thread.cycles < 1e6);
}

}  // namespace

Counters::Counters(const Topology& topology, CpuIdentity identity, const CounterSettings& settings, Seconds interval)
    : cpus_(topology.cpus()),
      identity_(std::move(identity)),
      settings_(settings),
      interval_(interval),
      meters_(discover_meters("/sys", identity_.vendor == Vendor::amd)) {
  sample_.threads.resize(topology.cpu_limit());
  sample_.socket_power.resize(topology.socket_limit());
  open_source(start_patience);
  // The first sample starts here, for energy too.
  last_read_ = steady_now();
  meters_.request();
  meters_.collect(after(last_read_, Seconds(0.01)));
}

void Counters::reconfigure(const Topology& topology, const CounterSettings& settings, Seconds interval) {
  interval_ = interval;
  if (topology.cpus() == cpus_ && settings == settings_ && source_) return;
  cpus_ = topology.cpus();
  settings_ = settings;
  sample_.threads.assign(topology.cpu_limit(), {});
  sample_.socket_power.assign(topology.socket_limit(), std::nullopt);
  source_.reset();
  next_attempt_ = steady_now();
}

void Counters::lend(bool lent) {
  if (std::exchange(lent_, lent) == lent) return;
  source_.reset();
  fault_.reset();
  next_attempt_ = steady_now();
}

void Counters::open_source(Seconds patience) {
  next_attempt_ = after(steady_now(), retry_delay);
  const auto events = events_for(identity_, settings_);
  if (!events) {
    fault_ = no_stall_event(identity_);
    return;
  }
  std::vector<std::string> causes;
  const auto adopt = [&](std::string_view name, Result<std::unique_ptr<CounterSource>> opened) {
    if (opened) source_ = std::move(*opened);
    if (!opened) causes.push_back(fmt::format("{}: {}", name, opened.error().message));
  };
  if (settings_.source != CounterChoice::perf) adopt("LIKWID", LikwidSource::open(cpus_, identity_, *events, patience));
  if (settings_.source != CounterChoice::likwid && !source_) {
    adopt("perf", PerfSource::open(countable_cpus(cpus_, *events), perf_events_for(identity_, *events)));
  }
  fault_.reset();
  if (!source_) fault_ = no_counter_source(join(causes, "; "));
}

const Sample& Counters::read(std::int64_t index) {
  const SteadyTime start = steady_now();
  sample_.index = index;
  sample_.elapsed = start - std::exchange(last_read_, start);
  sample_.weight = sample_.elapsed / interval_;
  if (start >= next_search_) {
    next_search_ = after(start, meter_search_period);
    meters_.adopt(discover_meters("/sys", identity_.vendor == Vendor::amd));
  }
  meters_.request();

  std::ranges::fill(sample_.threads, ThreadSample{});
  if (source_) {
    fault_ = source_->read(sample_.threads, sample_.elapsed, after(start, std::min(interval_ * 1.5, Seconds(0.5))));
  } else if (!lent_ && start >= next_attempt_) {
    open_source(running_patience);
  }
  vet_threads();

  meters_.collect(after(start, std::min(interval_ / 4, Seconds(0.01))));
  sum_power();
  return sample_;
}

void Counters::vet_threads() {
  ThreadSample reported;
  ThreadSample all;
  for (ThreadSample& thread : sample_.threads) {
    reported += thread;
    if (!possible(thread, sample_.elapsed)) thread = {};
    all += thread;
  }
  // Even an idle node takes timer interrupts, and any program that runs for long misses a cache. Cycles
  // prove nothing, since they may come from APERF, which no tool can stop.
  frozen_samples_ =
      reported.valid && reported.instructions == 0 ? std::min(frozen_samples_ + 1, samples_to_suspect) : 0;
  if (all.stall_cycles > 0) stall_free_samples_ = 0;
  if (all.stall_cycles == 0 && all.misses > all.instructions * 1e-3) {
    stall_free_samples_ = std::min(stall_free_samples_ + 1, samples_to_call_dead);
  }
  // Frozen counters must not pass for an idle node, on which a fixed cap would stay.
  if (all.cycles == 0) std::ranges::fill(sample_.threads, ThreadSample{});
  counting_ = all.cycles > 0 && stall_free_samples_ < samples_to_call_dead;
}

void Counters::sum_power() {
  std::ranges::fill(sample_.socket_power, std::nullopt);
  sample_.node_power.reset();
  for (const EnergyReading& reading : meters_.readings()) {
    if (reading.domain == EnergyDomain::node) sample_.node_power = reading.power;
    if (reading.domain == EnergyDomain::package && reading.socket < sample_.socket_power.size()) {
      sample_.socket_power[*reading.socket] = reading.power;
    }
  }
  for (const EnergyReading& reading : meters_.readings()) {
    if (reading.silent || reading.domain != EnergyDomain::dram || reading.socket >= sample_.socket_power.size())
      continue;
    auto& power = sample_.socket_power[*reading.socket];
    power = power && reading.power ? std::optional(*power + *reading.power) : std::nullopt;
  }
}

void Counters::add_faults(Faults& faults) const {
  if (fault_) faults.push_back(*fault_);
  if (frozen_samples_ == samples_to_suspect) {
    faults.push_back({"counters_frozen", Severity::warning, "the counters do not move, so nothing is capped",
                      "see whether another tool has stopped them; ECOS goes on when they count again"});
  }
  if (stall_free_samples_ == samples_to_call_dead) {
    faults.push_back({"stall_event_dead", Severity::warning, "the stall event counts nothing while the caches miss",
                      "name an event that works on this CPU under events.stalls in the config"});
  }
  if (meters_.readings().empty()) faults.push_back(no_energy_meter(identity_));
  meters_.add_faults(faults);
}

}  // namespace ecos
