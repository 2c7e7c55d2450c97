#include "ecos/counters/idle_time.hpp"

#include <unistd.h>

#include <algorithm>

#include "ecos/base/parse.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

/// Lines read "cpu3 user nice system idle iowait ...".
std::vector<std::optional<Seconds>> parse_idle_times(std::string_view stat, std::size_t cpus) {
  const Seconds step(1.0 / static_cast<double>(::sysconf(_SC_CLK_TCK)));
  std::vector<std::optional<Seconds>> idle(cpus);
  for (const std::string_view line : split(stat, '\n')) {
    if (!line.starts_with("cpu")) break;
    const auto fields = words(line);
    const auto cpu = static_cast<std::size_t>(to_integer(fields[0].substr(3)).value_or(-1));
    if (cpu < cpus && fields.size() > 5)
      idle[cpu] = step * (to_number(fields[4]).value_or(0) + to_number(fields[5]).value_or(0));
  }
  return idle;
}

}  // namespace

void IdleTime::correct(std::string_view stat, bool polls, Seconds elapsed, std::span<ThreadSample> threads) {
  const auto before = std::exchange(idle_, parse_idle_times(stat, threads.size()));
  if (before.size() != threads.size()) return;
  for (std::size_t cpu = 0; cpu < threads.size(); ++cpu) {
    // A container's file can be about other CPUs than the node's.
    if (threads[cpu].valid && !(before[cpu] && idle_[cpu])) return;
  }
  for (std::size_t cpu = 0; cpu < threads.size(); ++cpu) {
    ThreadSample& thread = threads[cpu];
    if (!thread.valid) continue;
    // No CPU is ever quite idle, and one without cycles would look frozen.
    const double running = std::clamp(1 - (*idle_[cpu] - *before[cpu]) / elapsed, 1e-3, 1.0);
    thread.busy *= running;
    if (!polls) continue;
    thread.cycles *= running;
    thread.stall_cycles = std::min(thread.stall_cycles, thread.cycles);
  }
}

bool idle_cpus_poll() {
  const std::string line = read_attribute("/proc/cmdline").value_or("");
  return std::ranges::count(words(line), "idle=poll") > 0;
}

}  // namespace ecos
