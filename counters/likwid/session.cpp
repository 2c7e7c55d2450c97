#include "session.hpp"

#include <likwid.h>

#include <algorithm>
#include <cstdlib>

#include "ecos/base/text.hpp"

namespace ecos::likwid {
namespace {

/// A reset from outside shows as a difference of nearly 2^48 or 2^64.
constexpr double largest_count = 1e13;

constexpr EventCode amd_instructions{.code = 0xC0};
constexpr EventCode amd_cycles{.code = 0x76};

// ECOS takes the highest counters: users' event sets and the NMI watchdog start from the lowest.
constexpr unsigned stall_counter = 2;
constexpr unsigned miss_counter = 3;
constexpr unsigned amd_instruction_counter = 4;
constexpr unsigned amd_cycle_counter = 5;

std::string event_string(const Event& event, unsigned counter) {
  if (!event.name.empty()) return fmt::format("{}:PMC{}:KERNEL", event.name, counter);
  return fmt::format("GENERIC_EVENT:PMC{}:CONFIG={:#x}:UMASK={:#x}:THRESHOLD={:#x}:KERNEL", counter, event.code.code,
                     event.code.umask, event.code.cmask);
}

bool sane(const Counts& counts) {
  return std::max({counts.instructions, counts.cycles, counts.reference_cycles, counts.stall_cycles, counts.misses}) <
         largest_count;
}

}  // namespace

bool knows_cpu() {
  // The kernel's view of the CPUs is the one that ecosd has, and hwloc's plugins take megabytes.
  ::setenv("HWLOC_COMPONENTS", "-x86", 0);
  ::setenv("HWLOC_PLUGINS_PATH", "", 0);
  ::setenv("LIKWID_IGNORE_CPUSET", "1", 1);
  if (topology_init() != 0) return false;
  const char* name = get_cpuInfo()->short_name;
  return name != nullptr && std::string_view(name) != "unknown";
}

Report Session::start() {
  if (request_.cpus.back() >= most_threads) {
    return report(State::unusable, fmt::format("it handles at most {} threads", most_threads));
  }
  std::vector<Slot> slots{{stall_counter, request_.stalls.code}};
  if (request_.misses) slots.push_back({miss_counter, request_.misses->code});
  if (!request_.intel)
    slots.insert(slots.end(), {{amd_instruction_counter, amd_instructions}, {amd_cycle_counter, amd_cycles}});

  auto registers = Registers::open(request_.cpus, request_.intel, std::move(slots));
  if (!registers) return report(State::unusable, registers.error().message);
  for (const Cpu cpu : request_.cpus) {
    if (!request_.reclaim && registers->owner(cpu) == Owner::other) {
      return report(State::taken, fmt::format("another tool is counting on CPU {}", cpu));
    }
    cpus_.push_back(static_cast<int>(cpu));
  }
  registers_ = std::move(*registers);
  reference_hertz_ = registers_->reference_hertz();
  was_counting_.resize(cpus_.size());
  return program();
}

Report Session::program() {
  // Nobody else is counting, so whatever LIKWID finds "in use" is left over from a crash.
  ::setenv("LIKWID_FORCE", "1", 1);
  // Reading the configuration sets the access mode, so that must come first.
  init_configuration();
  HPMmode(ACCESSMODE_DIRECT);
  // perfmon_init crashes on a CPU that it does not know, and fails on a Xeon without uncore PCI devices.
  if (!knows_cpu()) return report(State::unusable, "the installed version does not know this CPU");
  get_cpuInfo()->supportUncore = 0;
  get_cpuInfo()->supportClientmem = 0;
  numa_init();
  affinity_init();
  if (perfmon_init(static_cast<int>(cpus_.size()), cpus_.data()) != 0) {
    return report(State::unusable,
                  "perfmon_init failed; the CPU is unknown to it, or /var/run/likwid.lock is another user's");
  }

  std::vector<std::string> events;
  const auto add = [&](std::string event, double Counts::* field) {
    events.push_back(std::move(event));
    fields_.push_back(field);
  };
  if (request_.intel) {
    add("INSTR_RETIRED_ANY:FIXC0:KERNEL", &Counts::instructions);
    add("CPU_CLK_UNHALTED_CORE:FIXC1:KERNEL", &Counts::cycles);
    add("CPU_CLK_UNHALTED_REF:FIXC2:KERNEL", &Counts::reference_cycles);
  } else {
    add(event_string({"RETIRED_INSTRUCTIONS", amd_instructions}, amd_instruction_counter), &Counts::instructions);
    add(event_string({"CPU_CLOCKS_UNHALTED", amd_cycles}, amd_cycle_counter), &Counts::cycles);
    add("MAX_CPU_CLOCK:FIXC2", &Counts::reference_cycles);
  }
  add(event_string(request_.stalls, stall_counter), &Counts::stall_cycles);
  if (request_.misses) add(event_string(*request_.misses, miss_counter), &Counts::misses);

  group_ = perfmon_addEventSet(join(events, ",").c_str());
  if (group_ < 0 || std::cmp_less(perfmon_getNumberOfEvents(group_), events.size())) {
    return report(State::unusable, "it lacks an event, or may not write the registers");
  }
  if (perfmon_setupCounters(group_) != 0 || perfmon_startCounters() != 0) {
    return report(State::unusable, "it may not write the registers; kernel lockdown forbids that");
  }
  if (registers_->owner(request_.cpus.front()) != Owner::ecos) {
    return report(State::unusable, "the registers do not hold the events that were asked for");
  }
  return report(State::counting);
}

Report Session::read(std::span<Counts> counts) {
  // After a failure, as on a CPU that went offline, the later threads would keep stale values.
  if (perfmon_readCounters() != 0) return report(State::failed, "a CPU's counters cannot be read");
  for (std::size_t thread = 0; thread < counts.size(); ++thread) {
    for (std::size_t event = 0; event < fields_.size(); ++event) {
      counts[thread].*fields_[event] = perfmon_getLastResult(group_, static_cast<int>(event), static_cast<int>(thread));
    }
  }
  if (const auto lost = find_lost_cpu(counts)) {
    return report(State::taken, fmt::format("another tool reprogrammed the counters of CPU {}", *lost));
  }
  return report(State::counting);
}

/// Reading every selector every time would double the cost of a tick. A tool that takes the counters resets or stops
/// them, so those that jumped or fell silent are checked at once, and a few others in turn.
std::optional<Cpu> Session::find_lost_cpu(std::span<const Counts> counts) {
  constexpr std::size_t routine_checks = 4;
  std::optional<Cpu> lost;
  for (std::size_t thread = 0; thread < counts.size(); ++thread) {
    const Counts& now = counts[thread];
    const bool counting = now.instructions > 0 && now.cycles > 0 && now.stall_cycles > 0;
    const bool suspect = !sane(now) || (was_counting_[thread] && !counting);
    const bool in_turn = (thread + counts.size() - next_check_) % counts.size() < routine_checks;
    was_counting_[thread] = counting;
    const auto cpu = static_cast<Cpu>(cpus_[thread]);
    if (!lost && (suspect || in_turn) && registers_->owner(cpu) != Owner::ecos) lost = cpu;
  }
  next_check_ = (next_check_ + routine_checks) % counts.size();
  return lost;
}

void Session::release() const {
  if (registers_) registers_->release();
}

Report Session::report(State state, std::string_view cause) const {
  Report report{.state = state, .reference_hertz = reference_hertz_};
  cause.copy(report.cause.data(), report.cause.size() - 1);
  return report;
}

}  // namespace ecos::likwid
