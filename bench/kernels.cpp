#include "ecos/bench/kernels.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <functional>
#include <numeric>
#include <random>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/process/process.hpp"

namespace ecos::bench {
namespace {

/// One round of one thread's work.
using Round = std::function<double()>;

/// `rows` rows of C += A × B in each round. The inner loop streams through all of B for each row.
Round matrix_product(std::size_t size, std::size_t rows, int repeats) {
  return [size, rows, repeats, a = std::vector<double>(rows * size, 0.5), b = std::vector<double>(size * size, 2),
          c = std::vector<double>(rows * size)]() mutable {
    std::ranges::fill(c, 0);
    for (int repeat = 0; repeat < repeats; ++repeat) {
      for (std::size_t i = 0; i < rows; ++i) {
        for (std::size_t k = 0; k < size; ++k) {
          const double factor = a[i * size + k];
          for (std::size_t j = 0; j < size; ++j) c[i * size + j] += factor * b[k * size + j];
        }
      }
    }
    return c.back();
  };
}

Round triad(std::size_t length) {
  return [a = std::vector<double>(length), b = std::vector<double>(length, 1),
          c = std::vector<double>(length, 2)]() mutable {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = b[i] + 3 * c[i];
    return a.back();
  };
}

Round chase(std::size_t length) {
  struct alignas(64) Link {
    std::size_t next;
  };
  std::vector<std::size_t> order(length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64(length));
  std::vector<Link> links(length);
  for (std::size_t i = 0; i < length; ++i) links[order[i]].next = order[(i + 1) % length];
  return [links = std::move(links), place = std::size_t{0}]() mutable {
    for (int step = 0; step < 200'000; ++step) place = links[place].next;
    return static_cast<double>(place);
  };
}

Round make_round(const KernelOptions& options) {
  const auto doubles = static_cast<std::size_t>(options.bytes / 8);
  switch (options.kernel) {
    case Kernel::small_matrix:
      return matrix_product(32, 32, 1000);
    case Kernel::large_matrix:
      return matrix_product(static_cast<std::size_t>(std::sqrt(doubles)), 1, 1);
    case Kernel::chase:
      return chase(doubles / 8);
    default:
      return triad(doubles / 3);
  }
}

std::vector<int> usable_cpus() {
  cpu_set_t set;
  CPU_ZERO(&set);
  ::sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

KernelResult run_threads(const KernelOptions& options, std::size_t count, const std::vector<int>& cpus) {
  KernelResult result{.rounds = -1};
  SteadyTime start;
  std::atomic<bool> done = false;
  std::barrier meeting(static_cast<std::ptrdiff_t>(count), [&]() noexcept {
    const SteadyTime now = steady_now();
    if (++result.rounds == 0) start = now;
    result.time = now - start;
    done = options.rounds > 0 ? result.rounds == options.rounds : result.time >= options.length;
  });
  std::vector<double> sums(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      cpu_set_t own;
      CPU_ZERO(&own);
      CPU_SET(cpus[i % cpus.size()], &own);
      ::sched_setaffinity(0, sizeof own, &own);
      // After pinning, so that the memory lies in the thread's own NUMA domain.
      const Round round = make_round(options);
      for (meeting.arrive_and_wait(); !done; meeting.arrive_and_wait()) sums[i] += round();
    });
  }
  threads.clear();
  result.checksum = std::accumulate(sums.begin(), sums.end(), 0.0);
  return result;
}

Result<KernelResult> run_ranks(const KernelOptions& options, std::size_t count) {
  const auto program = find_companion("ecos-bench-mpi");
  if (!program) return fail("all-to-all needs MPI; install libopenmpi-dev and openmpi-bin, and build again");
  // Measuring energy needs root, and Open MPI refuses root unless told twice. It also counts cores, not threads.
  for (const char* name :
       {"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"})
    ::setenv(name, "1", 0);
  const Fd output(::memfd_create("output", MFD_CLOEXEC));
  const std::vector<std::string> command{"mpirun",
                                         "-n",
                                         std::to_string(count),
                                         *program,
                                         "--rounds",
                                         std::to_string(options.rounds),
                                         "--seconds",
                                         std::to_string(options.length.count())};
  Child ranks = ECOS_TRY(Child::start(command, {.out = output.get()}));
  const int status = ranks.wait(Seconds(1e7)).value_or(1);
  const std::string text = read_attribute(fmt::format("/proc/self/fd/{}", output.get())).value_or("");
  const auto fields = words(text);
  if (status != 0 || fields.size() != 3) return fail("mpirun ended with status {}; see its message above", status);
  return KernelResult{to_integer(fields[0]).value_or(0), Seconds(to_number(fields[1]).value_or(0)),
                      to_number(fields[2]).value_or(0)};
}

}  // namespace

Result<KernelResult> run_kernel(const KernelOptions& options) {
  const std::vector<int> cpus = usable_cpus();
  const std::size_t count = options.threads > 0 ? options.threads : cpus.size();
  if (options.kernel == Kernel::all_to_all) return run_ranks(options, count);
  const double memory = static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  if (options.bytes < 1e4 || options.bytes * static_cast<double>(count) > memory / 2) {
    return bad_input("--size: {} threads of {:.0f} bytes are too few bytes or more than half of the memory; change it",
                     count, options.bytes);
  }
  return run_threads(options, count, cpus);
}

}  // namespace ecos::bench
