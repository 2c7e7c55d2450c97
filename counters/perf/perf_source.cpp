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
constexpr std::int64_t first_group_pause = 50;
constexpr std::int64_t longest_pause = 3000;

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
  chosen.reference = chosen.reference_cycles ? nominal_clock(identity).value_or(Frequency()) : Frequency();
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
  source->events_ = events;
  for (const Cpu cpu : cpus) source->groups_.push_back(ECOS_TRY(open_group(cpu, events)));
  source->pauses_.resize(cpus.size());
  source->counts_reference_cycles_ = source->groups_.front().reference_at || source->groups_.front().lone_reference;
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

bool PerfSource::add_flops(Group& group) const {
  const bool added = std::ranges::all_of(
      events_.flops, [&](PerfEvent event) { return add_if_it_runs(group.events, event, group.cpu).has_value(); });
  // The new events count from zero, so the other totals of the last read still hold.
  if (group.last) group.last->size = group.events.size();
  return added;
}

void PerfSource::add_flops() {
  counts_flops_ = !events_.flops.empty() &&
                  std::ranges::all_of(groups_, [&](Group& group) { return group.events.empty() || add_flops(group); });
  if (!counts_flops_) drop_flops();
}

void PerfSource::drop_flops() {
  counts_flops_ = false;
  for (Group& group : groups_) {
    group.events.resize(group.flops_at);
    if (!group.last) continue;
    std::ranges::fill(std::span(group.last->values).subspan(group.flops_at), 0);
    group.last->size = group.events.size();
  }
}

void PerfSource::Pause::begin(std::int64_t first_length) {
  left = length = std::clamp(length * 2, first_length, longest_pause);
}

/// A try to come back can cost the other tool a sample's counts, so the tries get rarer.
void PerfSource::share_counters(const Findings& findings) {
  if (counts_flops_ && !(findings.shared.empty() && findings.starved.empty())) {
    drop_flops();
    flops_pause_.begin(first_flops_pause);
    // Their next readings would still hold a time of sharing.
    for (Group& group : groups_) {
      if (findings.shared.contains(group.cpu)) group.last.reset();
    }
    return;
  }
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Group& group = groups_[i];
    if (pauses_[i].ends()) {
      group = open_group(group.cpu, events_).value_or(Group{.cpu = group.cpu});
      if (counts_flops_ && !group.events.empty() && !add_flops(group)) {
        drop_flops();
        flops_pause_.begin(first_flops_pause);
      }
    }
    if (findings.shared.contains(group.cpu)) group = {.cpu = group.cpu};
    if (group.events.empty() && pauses_[i].left == 0) pauses_[i].begin(first_group_pause);
    // What was long ago is forgotten.
    if (group.last && pauses_[i].length > 0) --pauses_[i].length;
  }
  if (!flops_pause_.ends()) return;
  add_flops();
  if (!counts_flops_) flops_pause_.begin(first_flops_pause);
}

std::optional<Fault> PerfSource::read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime /*deadline*/) {
  Findings findings;
  ThreadSample total;
  for (Group& group : groups_) total += threads[group.cpu] = read_group(group, elapsed, findings);
  findings.fell_silent = findings.fell_silent || (total.valid && total.instructions == 0);
  spoilt_ = findings.jumped || findings.fell_silent;
  if (spoilt_) std::ranges::fill(threads, ThreadSample{});
  if (!spoilt_) share_counters(findings);
  return fault_of(findings);
}

std::optional<Fault> PerfSource::fault_of(const Findings& findings) const {
  if (findings.jumped) {
    return Fault{"counters_lost", Severity::warning, "something has written to perf's counters past the kernel",
                 "none; ECOS opens them again"};
  }
  if (findings.fell_silent) return counters_frozen();
  if (findings.starved.size() == groups_.size()) {
    return Fault{"counters_starved", Severity::warning, "the kernel never has enough counters free for ECOS's events",
                 "set the sysctl kernel.nmi_watchdog=0, or stop the tool that pins events on all CPUs"};
  }
  CpuSet cpus = findings.shared;
  cpus.add(findings.starved);
  for (const Group& group : groups_) {
    if (group.events.empty()) cpus.add(group.cpu);
  }
  if (cpus.empty()) return std::nullopt;
  return Fault{"counters_multiplexed", Severity::note,
               fmt::format("another tool needs the counters of CPUs {}, so they stay uncapped", cpus.to_string()),
               "none if a user is profiling; if this lasts, set the sysctl kernel.nmi_watchdog=0"};
}

ThreadSample PerfSource::read_group(Group& group, Seconds elapsed, Findings& findings) const {
  const auto totals = group.events.empty() ? std::nullopt : read_totals(group.events.front());
  if (!totals) return {};
  const std::optional<GroupReading> before = std::exchange(group.last, totals);
  double reference_cycles = 0;
  if (std::uint64_t total = 0; group.lone_reference && ::read(group.lone_reference.get(), &total, sizeof total) > 0) {
    reference_cycles = static_cast<double>(total - std::exchange(group.last_lone_reference, total));
  }
  if (!before || before->size != totals->size) return {};
  if (!counted_throughout(*before, *totals)) {
    (totals->time_running > before->time_running ? findings.shared : findings.starved).add(group.cpu);
    return {};
  }
  const auto count = [&](std::optional<std::size_t> at) {
    return at ? static_cast<double>(totals->values.at(*at) - before->values.at(*at)) : 0.0;
  };
  ThreadSample thread{
      .valid = true,
      .cycles = count(0),
      .stall_cycles = count(2),
      .instructions = count(1),
      .misses = count(group.misses_at),
      .busy = busy_time(count(0), reference_cycles + count(group.reference_at), events_.reference, elapsed)};
  for (std::size_t at = group.flops_at; at < group.events.size(); ++at) thread.flops += count(at);
  // The kernel starts a counter far from zero, so it jumps when LIKWID clears it. When LIKWID ends, it stops them all.
  findings.jumped = findings.jumped || !within_reach(thread, elapsed);
  const bool counted_before = std::exchange(group.counted_instructions, thread.instructions > 0);
  findings.fell_silent = findings.fell_silent || (counted_before && thread.instructions == 0);
  return thread;
}

}  // namespace ecos
