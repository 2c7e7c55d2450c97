#include "ecos/counters/counters.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

/// Only before the loop runs. A source that takes longer starts beside it.
constexpr Seconds start_patience{2};
/// What a job loses to one interrupt that reads a register. It is an assumption, on the high side.
constexpr Seconds interruption_cost{5e-6};
constexpr Seconds meter_search_period{3};
constexpr int samples_to_suspect = 3;
constexpr int samples_to_call_dead = 30;

}  // namespace

Counters::Counters(const Topology& topology, CpuIdentity identity, const CounterSettings& settings, Seconds interval)
    : identity_(std::move(identity)),
      interval_(interval),
      meters_(gpus_.with(discover_meters("/sys", identity_.vendor == Vendor::amd))),
      keeper_(topology.cpus(), identity_, settings) {
  sample_.threads.resize(topology.cpu_limit());
  sample_.socket_power.resize(topology.socket_limit());
  keeper_.await_start(start_patience);
  // The first sample starts here, for energy too.
  last_read_ = steady_now();
  meters_.request();
  meters_.collect(after(last_read_, Seconds(0.01)));
}

void Counters::reconfigure(const Topology& topology, const CounterSettings& settings, Seconds interval) {
  interval_ = interval;
  sample_.threads.resize(topology.cpu_limit());
  sample_.socket_power.resize(topology.socket_limit());
  keeper_.reconfigure(topology.cpus(), settings);
}

std::string_view Counters::source_name() const {
  if (keeper_.off()) return "off";
  return keeper_.source() != nullptr ? keeper_.source()->name() : "none";
}

const Sample& Counters::read(std::int64_t index) {
  const SteadyTime start = steady_now();
  sample_.index = index;
  sample_.elapsed = start - std::exchange(last_read_, start);
  sample_.weight = sample_.elapsed / interval_;
  if (start >= next_search_) {
    next_search_ = after(start, meter_search_period);
    gpus_.refresh();
    meters_.adopt(gpus_.with(discover_meters("/sys", identity_.vendor == Vendor::amd)));
  }
  meters_.request();

  std::ranges::fill(sample_.threads, ThreadSample{});
  keeper_.read(sample_.threads, sample_.elapsed, after(start, std::min(interval_ * 1.5, Seconds(0.5))));
  sample_.overhead = interruption_cost * (keeper_.source() != nullptr ? keeper_.source()->interruptions() : 0);
  vet_threads();
  take_out_idling();
  keeper_.judge(counting_);

  meters_.collect(after(start, std::min(interval_ / 4, Seconds(0.01))));
  sum_power();
  return sample_;
}

void Counters::vet_threads() {
  ThreadSample reported;
  ThreadSample all;
  for (ThreadSample& thread : sample_.threads) {
    reported += thread;
    if (!within_reach(thread, sample_.elapsed)) thread = {};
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

void Counters::take_out_idling() {
  if (keeper_.source() == nullptr || (!idle_polls_ && keeper_.source()->counts_reference_cycles())) {
    idle_time_ = {};
    return;
  }
  idle_time_.correct(read_file("/proc/stat", 16U << 20U).value_or(""), idle_polls_, sample_.elapsed, sample_.threads);
}

void Counters::sum_power() {
  std::ranges::fill(sample_.socket_power, std::nullopt);
  sample_.node_power.reset();
  sample_.gpu_power = {};
  for (const EnergyReading& reading : meters_.readings()) {
    if (reading.domain == EnergyDomain::gpu) sample_.gpu_power += reading.power.value_or(Power());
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

bool Counters::meters_processors() const {
  return std::ranges::any_of(meters_.readings(), [](const EnergyReading& each) { return each.card.empty(); });
}

void Counters::add_faults(Faults& faults) const {
  if (keeper_.fault()) faults.push_back(*keeper_.fault());
  if (frozen_samples_ == samples_to_suspect) faults.push_back(counters_frozen());
  if (stall_free_samples_ == samples_to_call_dead && !keeper_.off()) {
    faults.push_back({"stall_event_dead", Severity::warning, "the stall event counts nothing while the caches miss",
                      "name an event that works on this CPU under events.stalls in the config"});
  }
  if (!meters_processors()) faults.push_back(no_energy_meter(identity_));
  gpus_.add_faults(faults);
  meters_.add_faults(faults);
}

}  // namespace ecos
