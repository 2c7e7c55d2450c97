#include "ecos/counters/choice.hpp"

#include <algorithm>

#include "ecos/counters/likwid/likwid_source.hpp"
#include "ecos/counters/perf/perf_source.hpp"

namespace ecos {
namespace {

constexpr std::string_view not_chosen = "not chosen in the config";
/// From this value of kernel.perf_event_paranoid on, Debian's and Ubuntu's kernels deny perf to ordinary users.
constexpr std::int64_t perf_denied = 3;

std::optional<std::string> obstacle_of(const Result<>& usable) {
  return usable ? std::nullopt : std::optional(usable.error().message);
}

}  // namespace

std::string SourceChoice::reason() const {
  if (order.empty())
    return fmt::format("LIKWID: {}; perf: {}", likwid_obstacle.value_or(""), perf_obstacle.value_or(""));
  if (likwid_obstacle == not_chosen || perf_obstacle == not_chosen) return "the config says so";
  if (order.front() == CounterChoice::perf) return "LIKWID: " + likwid_obstacle.value_or(likwid_harm.value_or(""));
  return fmt::format("it harms no one: the NMI watchdog is off, and {}",
                     perf_obstacle ? "perf does not work" : "users may not use perf");
}

SourceChoice choose_sources(const CpuSet& cpus, const CpuIdentity& identity, const Microarchitecture& events,
                            CounterChoice wish, bool thorough) {
  SourceChoice choice{.nmi_watchdog = read_integer("/proc/sys/kernel/nmi_watchdog") == 1};
  const bool automatic = wish == CounterChoice::automatic;
  choice.likwid_obstacle = choice.perf_obstacle = not_chosen;
  if (automatic || wish == CounterChoice::likwid) {
    choice.likwid_obstacle = obstacle_of(LikwidSource::check(cpus, identity, events));
    if (thorough && !choice.likwid_obstacle) choice.likwid_obstacle = obstacle_of(LikwidSource::check_cpu());
  }
  if (automatic || wish == CounterChoice::perf)
    choice.perf_obstacle =
        obstacle_of(PerfSource::check(countable_cpus(cpus, events).front(), perf_events_for(identity, events)));

  const std::int64_t paranoid = read_integer("/proc/sys/kernel/perf_event_paranoid").value_or(perf_denied);
  if (choice.nmi_watchdog) {
    choice.likwid_harm = "it would take the counter of the kernel's NMI watchdog";
    if (automatic && !choice.likwid_obstacle) choice.likwid_obstacle = choice.likwid_harm;
  } else if (!choice.perf_obstacle && paranoid < perf_denied) {
    choice.likwid_harm =
        fmt::format("it would spoil the counts of users' perf and PAPI (kernel.perf_event_paranoid is {})", paranoid);
  }
  if (!choice.likwid_obstacle) choice.order.push_back(CounterChoice::likwid);
  if (!choice.perf_obstacle) choice.order.push_back(CounterChoice::perf);
  if (choice.likwid_harm) std::ranges::reverse(choice.order);
  return choice;
}

}  // namespace ecos
