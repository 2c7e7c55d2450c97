// The least that any LIKWID client pays: bench-likwid-loop EVENTS reads the events on all threads every 500 ms.
#include <likwid.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  init_configuration();
  HPMmode(ACCESSMODE_DIRECT);
  if (argc != 2 || topology_init() != 0 || get_cpuInfo()->short_name == nullptr) return 2;
  get_cpuInfo()->supportUncore = 0;
  numa_init();
  affinity_init();
  std::vector<int> cpus(get_cpuTopology()->numHWThreads);
  std::iota(cpus.begin(), cpus.end(), 0);
  if (perfmon_init(static_cast<int>(cpus.size()), cpus.data()) != 0) return 1;
  const int group = perfmon_addEventSet(argv[1]);
  // LIKWID drops an event that it cannot place, which would make this loop look cheaper than it is.
  if (group < 0 || perfmon_getNumberOfEvents(group) <= std::ranges::count(std::string_view(argv[1]), ',')) return 1;
  if (perfmon_setupCounters(group) != 0 || perfmon_startCounters() != 0) return 1;
  for (auto due = std::chrono::steady_clock::now(); perfmon_readCounters() == 0;) {
    std::this_thread::sleep_until(due += std::chrono::milliseconds(500));
  }
  ::_exit(1);
}
