#include "session.hpp"

#include <likwid.h>

#include <algorithm>
#include <cstdlib>

#include "ecos/base/text.hpp"

namespace ecos::likwid {
namespace {

/// A reset from outside shows as a difference of nearly 2^48 or 2^64.
constexpr double largest_count = 1e13;

/// How often a session without flops looks for a free counter.
constexpr std::size_t reads_between_looks = 300;

bool sane(const Counts& counts) {
  return std::max({counts.instructions, counts.cycles, counts.reference_cycles, counts.stall_cycles, counts.misses,
                   counts.flops}) < largest_count;
}

bool fell_silent(const Counts& before, const Counts& now) {
  const auto counting = [](const Counts& each) {
    return each.instructions > 0 && each.cycles > 0 && each.stall_cycles > 0;
  };
  return (counting(before) && !counting(now)) || (before.flops > 0 && now.flops == 0);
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
  std::vector<Slot> slots;
  for (const Layout& layout : layouts_) slots.insert(slots.end(), layout.slots.begin(), layout.slots.end());
  auto registers = Registers::open(request_.cpus, request_.intel, std::move(slots));
  if (!registers) return report(State::unusable, registers.error().message);
  for (const Cpu cpu : request_.cpus) {
    if (!request_.reclaim && registers->owner(cpu, layouts_.back().slots) == Owner::other) {
      return report(State::taken, fmt::format("another tool is counting on CPU {}", cpu));
    }
    cpus_.push_back(static_cast<int>(cpu));
  }
  registers_ = std::move(*registers);
  reference_hertz_ = registers_->reference_hertz();
  before_.resize(cpus_.size());
  return program();
}

/// Flops get a counter only if the CPU has it and the kernel's perf does not use it.
const Layout& Session::best_layout() const {
  const auto exists = [&](const Slot& slot) { return !request_.intel || slot.counter < get_cpuInfo()->perf_num_ctr; };
  return *std::ranges::find_if(layouts_, [&](const Layout& layout) {
    return !layout.counts_flops ||
           (std::ranges::all_of(layout.slots, exists) && !registers_->used_by_kernel(layout.slots));
  });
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

  layout_ = &best_layout();
  group_ = perfmon_addEventSet(join(layout_->events, ",").c_str());
  if (group_ < 0 || std::cmp_less(perfmon_getNumberOfEvents(group_), layout_->events.size())) {
    return report(State::unusable, "it lacks an event, or may not write the registers");
  }
  if (perfmon_setupCounters(group_) != 0 || perfmon_startCounters() != 0) {
    return report(State::unusable, "it may not write the registers; kernel lockdown forbids that");
  }
  if (registers_->owner(request_.cpus.front(), layout_->slots) != Owner::ecos) {
    // Left running, an event that LIKWID has garbled would look like another tool's to the next session.
    registers_->adopt(layout_->slots);
    return report(State::unusable, "the registers do not hold the events that were asked for");
  }
  return report(State::counting);
}

Report Session::read(std::span<Counts> counts) {
  // After a failure, as on a CPU that went offline, the later threads would keep stale values.
  if (perfmon_readCounters() != 0) return report(State::failed, "a CPU's counters cannot be read");
  for (std::size_t thread = 0; thread < counts.size(); ++thread) {
    for (std::size_t event = 0; event < layout_->fields.size(); ++event) {
      const auto field = layout_->fields[event];
      if (field)
        counts[thread].*field = perfmon_getLastResult(group_, static_cast<int>(event), static_cast<int>(thread));
    }
  }
  if (const auto lost = find_lost_cpu(counts)) {
    return report(State::taken, fmt::format("another tool reprogrammed the counters of CPU {}", *lost));
  }
  if (!layout_->counts_flops && ++reads_ % reads_between_looks == 0 && best_layout().counts_flops) {
    return report(State::outdated);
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
    const bool suspect = !sane(now) || fell_silent(before_[thread], now);
    const bool in_turn = (thread + counts.size() - next_check_) % counts.size() < routine_checks;
    before_[thread] = now;
    const auto cpu = static_cast<Cpu>(cpus_[thread]);
    if (!lost && (suspect || in_turn) && registers_->owner(cpu, layout_->slots) != Owner::ecos) lost = cpu;
  }
  next_check_ = (next_check_ + routine_checks) % counts.size();
  return lost;
}

void Session::release() const {
  if (registers_) registers_->release(layouts_.back().slots);
}

Report Session::report(State state, std::string_view cause) const {
  Report report{
      .state = state, .counts_flops = layout_ != nullptr && layout_->counts_flops, .reference_hertz = reference_hertz_};
  cause.copy(report.cause.data(), report.cause.size() - 1);
  return report;
}

}  // namespace ecos::likwid
