// Loops whose counts are known, for `ecosctl check --try`. For each byte on its standard input it prints a line: the
// time in seconds, and each CPU's operations so far. It ends with its input.
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <latch>
#include <thread>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"
#include "ecos/process/command.hpp"

namespace ecos::kernel {
namespace {

enum class Loop : std::uint8_t { add, chase };
constexpr Names<Loop, 2> loop_names{{"add", "chase"}};

/// 512 MiB for all threads and 32 MiB for each, which is several times their share of any cache.
constexpr std::size_t least_links = std::size_t{1} << 23U;
constexpr std::size_t least_links_a_thread = std::size_t{1} << 19U;
constexpr std::uint64_t batch = 1000;

struct alignas(64) Link {
  const Link* next = nullptr;
};

struct alignas(128) Tally {
  std::atomic<std::uint64_t> operations = 0;
  /// Keeps the compiler from dropping the work.
  std::atomic<double> sum = 0;
  std::atomic<const Link*> place = nullptr;
};

/// One ring through all links, by a congruential generator of full period. Their count is a power of two.
std::vector<Link> make_ring(std::size_t link_count) {
  std::vector<Link> links(link_count);
  for (std::size_t i = 0; i < link_count; ++i) links[i].next = &links[(i * 1664525 + 1013904223) % link_count];
  return links;
}

/// Each addition or load needs the one before, so none can be vectorised or overlapped.
void work(const std::stop_token& stop, const Link* place, Tally& tally) {
  double sum = 0;
  for (std::uint64_t done = batch; !stop.stop_requested(); done += batch) {
    if (place == nullptr) {
      for (std::uint64_t i = 0; i < batch; ++i) sum += 1e-3;
    } else {
      for (std::uint64_t i = 0; i < batch; ++i) place = place->next;
    }
    tally.operations.store(done, std::memory_order_relaxed);
  }
  tally.sum = sum;
  tally.place = place;
}

bool pin_to(Cpu cpu) {
  std::array<cpu_set_t, max_cpus / CPU_SETSIZE> only{};
  CPU_SET_S(cpu, sizeof only, only.data());
  return ::sched_setaffinity(0, sizeof only, only.data()) == 0;
}

Result<int> run(Loop loop, const CpuSet& cpus) {
  if (cpus.empty()) return bad_input("--cpus is empty; name at least one");
  const std::size_t links = std::max(std::bit_ceil(least_links / cpus.size()), least_links_a_thread);
  std::vector<Tally> tallies(cpus.size());
  std::atomic<bool> all_pinned = true;
  std::latch started(std::ssize(tallies));
  std::vector<std::jthread> threads;
  for (const Cpu cpu : cpus) {
    Tally& tally = tallies[threads.size()];
    threads.emplace_back([&, cpu](const std::stop_token& stop) {
      if (!pin_to(cpu)) all_pinned = false;
      // A ring for each thread, in its own memory domain. On a shared one, they would fill the cache for each other.
      const std::vector<Link> ring = make_ring(loop == Loop::chase ? links : 0);
      started.count_down();
      work(stop, ring.empty() ? nullptr : ring.data(), tally);
    });
  }
  started.wait();
  if (!all_pinned)
    return fail("this process may not run on all of CPUs {}; start it outside any job or cpuset", cpus.to_string());
  for (char prompt = 0; ::read(STDIN_FILENO, &prompt, 1) == 1;) {
    std::string line = fmt::format("{}", Seconds(steady_now().time_since_epoch()).count());
    for (const Tally& tally : tallies) line += fmt::format(" {}", tally.operations.load());
    write_all(STDOUT_FILENO, line + '\n');
  }
  return 0;
}

}  // namespace
}  // namespace ecos::kernel

int main(int argc, char** argv) {
  using namespace ecos;
  auto loop = kernel::Loop::add;
  CpuSet cpus;
  return run_command("ecos-kernel", "Runs a loop of known counts for ecosctl check --try", argc, argv,
                     [&](CLI::App& app, Action& action) {
                       add_value(app, "loop", loop, kernel::loop_names, "add or chase")->required();
                       add_value(app, "--cpus", cpus, CpuSet::parse, "One thread runs on each")->required();
                       action = [&] { return kernel::run(loop, cpus); };
                     });
}
