#include "ecos/counters/perf/perf_source.hpp"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/process/process.hpp"

namespace ecos {
namespace {

constexpr std::uint64_t msr_pmu_mperf = 2;
/// In samples.
constexpr std::int64_t first_flops_pause = 300;

enum class Use : std::uint8_t { in_group, alone, never };

Fd open_event(PerfEvent event, Cpu cpu, int leader, Use use = Use::in_group) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.disabled = use == Use::never ? 1 : 0;
  if (use == Use::in_group)
    attributes.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  return Fd(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attributes, -1, static_cast<int>(cpu), leader, PERF_FLAG_FD_CLOEXEC)));
}

tl::unexpected<Error> refusal() {
  if (errno == EACCES || errno == EPERM) return fail("perf_event_open is not permitted to this user");
  if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV) return fail("the kernel offers no hardware events");
  return fail("perf_event_open: {}", errno_text());
}

bool on_core_pmu(PerfEvent event) { return event.type < PERF_TYPE_MAX; }

std::optional<GroupReading> read_totals(const Fd& leader) {
  GroupReading reading;
  if (::read(leader.get(), &reading, sizeof reading) <= 0) return std::nullopt;
  return reading;
}

bool add_event(std::vector<Fd>& group, PerfEvent event, Cpu cpu) {
  Fd fd = open_event(event, cpu, group.empty() ? -1 : group.front().get());
  if (!fd) return false;
  group.push_back(std::move(fd));
  return true;
}

/// A group opens even if it can never run, as when the NMI watchdog holds a counter that it needs.
std::optional<std::size_t> add_if_it_runs(std::vector<Fd>& group, PerfEvent event, Cpu cpu) {
  if (!add_event(group, event, cpu)) return std::nullopt;
  const auto before = read_totals(group.front());
  const auto after = read_totals(group.front());
  if (before && after && after->time_running > before->time_running) return group.size() - 1;
  group.pop_back();
  return std::nullopt;
}

}  // namespace

PerfEvents perf_events_for(const CpuIdentity& identity, const Microarchitecture& events) {
  const auto raw = [&](const Event& event) {
    return PerfEvent{PERF_TYPE_RAW, identity.vendor == Vendor::arm ? event.code.code : event.code.selector()};
  };
  PerfEvents chosen{.cycles = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
                    .instructions = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
                    .stalls = raw(events.stalls)};
  if (events.misses) chosen.misses = raw(*events.misses);
  // The kernel pairs AMD's event with its merge event by itself.
  for (const Event& event : events.flops) chosen.flops.push_back(raw(event));
  const auto msr_pmu = read_integer("/sys/bus/event_source/devices/msr/type");
  if (identity.vendor == Vendor::intel) {
    chosen.reference_cycles = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES};
  } else if (msr_pmu) {
    chosen.reference_cycles = {static_cast<std::uint32_t>(*msr_pmu), msr_pmu_mperf};
  }
  chosen.reference = time_stamp_rate().value_or(Frequency());
  return chosen;
}

CpuSet countable_cpus(const CpuSet& online, const Microarchitecture& events) {
  const auto listed = read_attribute("/sys/bus/event_source/devices/cpu_core/cpus");
  if (!events.hybrid || !listed) return online;
  CpuSet cpus;
  for (const Cpu cpu : CpuSet::parse(*listed).value_or(CpuSet())) {
    if (online.contains(cpu)) cpus.add(cpu);
  }
  return cpus.empty() ? online : cpus;
}

bool counted_throughout(const GroupReading& before, const GroupReading& after) {
  const auto enabled = static_cast<double>(after.time_enabled - before.time_enabled);
  const auto running = static_cast<double>(after.time_running - before.time_running);
  return after.size == before.size && after.time_enabled > before.time_enabled && running >= 0.99 * enabled;
}

Result<> PerfSource::check(Cpu cpu, const PerfEvents& events) {
  if (!open_event(events.stalls, cpu, -1, Use::never)) return refusal();
  return {};
}

Result<std::unique_ptr<CounterSource>> PerfSource::open(const CpuSet& cpus, const PerfEvents& events) {
  raise_descriptor_limit();
  auto source = std::make_unique<PerfSource>();
  source->reference_ = events.reference;
  for (const Cpu cpu : cpus) source->groups_.push_back(ECOS_TRY(open_group(cpu, events)));
  source->flops_ = events.flops;
  source->add_flops();
  return source;
}

Result<PerfSource::Group> PerfSource::open_group(Cpu cpu, const PerfEvents& events) {
  Group group{.cpu = cpu};
  for (const PerfEvent event : {events.cycles, events.instructions, events.stalls}) {
    if (!add_event(group.events, event, cpu)) return refusal();
  }
  if (events.reference_cycles && on_core_pmu(*events.reference_cycles)) {
    group.reference_at = add_if_it_runs(group.events, *events.reference_cycles, cpu);
  } else if (events.reference_cycles) {
    group.lone_reference = open_event(*events.reference_cycles, cpu, -1, Use::alone);
  }
  if (events.misses) group.misses_at = add_if_it_runs(group.events, *events.misses, cpu);
  group.flops_at = group.events.size();
  return group;
}

void PerfSource::add_flops() {
  counts_flops_ = !flops_.empty();
  for (Group& group : groups_) {
    for (const PerfEvent event : flops_) {
      counts_flops_ = counts_flops_ && add_if_it_runs(group.events, event, group.cpu);
    }
    // The new events count from zero, so the other totals of the last read still hold.
    if (started_) group.last.size = group.events.size();
  }
  if (!counts_flops_) drop_flops();
}

void PerfSource::drop_flops() {
  counts_flops_ = false;
  for (Group& group : groups_) {
    group.events.resize(group.flops_at);
    std::ranges::fill(std::span(group.last.values).subspan(group.flops_at), 0);
    if (started_) group.last.size = group.events.size();
  }
}

/// Flops take the last free counters of some CPUs, so they give way as soon as the kernel has to share. A try that
/// fails can cost one CPU a sample, so the tries get rarer.
void PerfSource::share_counters(bool crowded) {
  if (crowded && counts_flops_) {
    drop_flops();
    flops_due_in_ = flops_pause_ = first_flops_pause;
  } else if (!crowded && flops_due_in_ > 0) {
    if (--flops_due_in_ > 0) return;
    add_flops();
    flops_pause_ *= 2;
    if (!counts_flops_) flops_due_in_ = flops_pause_;
  }
}

std::optional<Fault> PerfSource::read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime /*deadline*/) {
  CpuSet interrupted;
  for (Group& group : groups_) {
    threads[group.cpu] = read_group(group, elapsed);
    if (started_ && !threads[group.cpu].valid) interrupted.add(group.cpu);
  }
  started_ = true;
  share_counters(!interrupted.empty());
  if (interrupted.empty()) return std::nullopt;
  return Fault{"counters_multiplexed", Severity::note,
               fmt::format("the kernel shares the counters of CPUs {} with another tool, so they stay uncapped",
                           interrupted.to_string()),
               "none if a user is profiling; if this lasts, set the sysctl kernel.nmi_watchdog=0"};
}

ThreadSample PerfSource::read_group(Group& group, Seconds elapsed) const {
  const auto totals = read_totals(group.events.front());
  if (!totals) return {};
  const GroupReading before = std::exchange(group.last, *totals);
  const auto count = [&](std::optional<std::size_t> at) {
    return at ? static_cast<double>(totals->values.at(*at) - before.values.at(*at)) : 0.0;
  };
  double reference_cycles = count(group.reference_at);
  if (std::uint64_t total = 0; group.lone_reference && ::read(group.lone_reference.get(), &total, sizeof total) > 0) {
    reference_cycles = static_cast<double>(total - std::exchange(group.last_lone_reference, total));
  }
  if (!counted_throughout(before, *totals)) return {};
  double flops = 0;
  for (std::size_t at = group.flops_at; at < group.events.size(); ++at) flops += count(at);
  return {.valid = true,
          .cycles = count(0),
          .stall_cycles = count(2),
          .instructions = count(1),
          .misses = count(group.misses_at),
          .busy = busy_time(count(0), reference_cycles, reference_, elapsed),
          .flops = flops};
}

}  // namespace ecos
