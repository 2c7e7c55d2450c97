#include "session.hpp"

#include <likwid.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"

namespace ecos::likwid {
namespace {

constexpr std::uint64_t counter_mask = (std::uint64_t{1} << 48U) - 1;
/// A reset from outside shows as a difference of nearly 2^48.
constexpr double largest_count = 1e13;

/// How often a session without flops looks for a free counter.
constexpr std::size_t reads_between_looks = 300;
/// How often it makes sure that one more CPU's counters are still its own.
constexpr std::size_t reads_between_checks = 4;
/// A CPU's counters run on while they are read, so their ratios are wrong if this process was held up in between.
constexpr Seconds longest_reading{4e-4};
constexpr int most_readings = 3;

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
    const Owner owner = registers->owner(cpu, layouts_.back().slots, request_.polite);
    if (owner == Owner::kernel) return report_loss(cpu, owner);
    if (!request_.reclaim && owner == Owner::other)
      return report(State::taken, fmt::format("another tool is counting on CPU {}", cpu));
    cpus_.push_back(static_cast<int>(cpu));
  }
  registers_ = std::move(*registers);
  reference_hertz_ = registers_->reference_hertz();
  before_.resize(cpus_.size());
  values_.resize(cpus_.size());
  // LIKWID may pin this process to a CPU that it programs, and the site may want it on others.
  std::array<cpu_set_t, max_cpus / CPU_SETSIZE> allowed{};
  ::sched_getaffinity(0, sizeof allowed, allowed.data());
  const Report outcome = program();
  ::sched_setaffinity(0, sizeof allowed, allowed.data());
  return outcome;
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
  const int group = perfmon_addEventSet(join(layout_->events, ",").c_str());
  if (group < 0 || std::cmp_less(perfmon_getNumberOfEvents(group), layout_->events.size())) {
    return report(State::unusable, "it lacks an event, or may not write the registers");
  }
  if (perfmon_setupCounters(group) != 0 || perfmon_startCounters() != 0) {
    return report(State::unusable, "it may not write the registers; kernel lockdown forbids that");
  }
  if (registers_->owner(request_.cpus.front(), layout_->slots) != Owner::ecos) {
    // Left running, an event that LIKWID has garbled would look like another tool's to the next session.
    registers_->adopt(layout_->slots);
    return report(State::unusable, "the registers do not hold the events that were asked for");
  }
  for (const Cpu cpu : request_.cpus) registers_->enable_globally(cpu, layout_->slots);
  Counts since_boot;
  for (std::size_t thread = 0; thread < cpus_.size(); ++thread) read_cpu(thread, since_boot);
  return report(State::counting);
}

Report Session::read(std::span<Counts> counts) {
  ++reads_;
  for (std::size_t thread = 0; thread < counts.size(); ++thread) {
    if (!read_cpu(thread, counts[thread])) return report(State::failed, "a CPU's counters cannot be read");
  }
  if (const auto loss = find_loss(counts)) return *loss;
  if (!layout_->counts_flops && reads_ % reads_between_looks == 0 && best_layout().counts_flops) {
    return report(State::outdated);
  }
  return report(State::counting);
}

bool Session::read_cpu(std::size_t thread, Counts& counts) {
  const std::vector<Tap>& taps = layout_->taps;
  Values values{};
  for (int reading = 0; reading < most_readings; ++reading) {
    const SteadyTime start = steady_now();
    for (std::size_t i = 0; i < taps.size(); ++i) {
      const auto value = registers_->read(static_cast<Cpu>(cpus_[thread]), taps[i].address);
      if (!value) return false;
      values.at(i) = *value;
    }
    if (steady_now() - start < longest_reading) break;
  }
  for (std::size_t i = 0; i < taps.size(); ++i)
    counts.*taps[i].field = static_cast<double>((values.at(i) - values_[thread].at(i)) & counter_mask);
  values_[thread] = values;
  return true;
}

/// Reading every selector every time would double the cost of a tick. A tool that takes the counters resets or stops
/// them, so those that jumped or fell silent are checked at once, and the others in turn.
std::optional<Report> Session::find_loss(std::span<const Counts> counts) {
  for (std::size_t thread = 0; thread < counts.size(); ++thread) {
    const bool suspect = !sane(counts[thread]) || fell_silent(before_[thread], counts[thread]);
    before_[thread] = counts[thread];
    if (!suspect && reads_ % (counts.size() * reads_between_checks) != thread * reads_between_checks) continue;
    const auto cpu = static_cast<Cpu>(cpus_[thread]);
    const Owner owner = registers_->owner(cpu, layout_->slots, request_.polite);
    if (owner != Owner::ecos) return report_loss(cpu, owner);
    registers_->enable_globally(cpu, layout_->slots);
  }
  return std::nullopt;
}

Report Session::report_loss(Cpu cpu, Owner owner) {
  if (owner == Owner::kernel)
    return report(State::kernels, fmt::format("the kernel's perf is counting on CPU {}", cpu));
  return report(State::taken, fmt::format("another tool reprogrammed the counters of CPU {}", cpu));
}

void Session::release() const {
  if (registers_) registers_->release(layouts_.back().slots);
}

Report Session::report(State state, std::string_view cause) {
  Report report{.state = state,
                .counts_flops = layout_ != nullptr && layout_->counts_flops,
                .reference_hertz = reference_hertz_,
                .accesses = registers_ ? registers_->take_accesses() : 0};
  cause.copy(report.cause.data(), report.cause.size() - 1);
  return report;
}

}  // namespace ecos::likwid
