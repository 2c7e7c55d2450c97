#pragma once

#include <array>
#include <cstdint>

// What ecos-likwid sends over its standard input, a packet socket: one Report when it has started, and one in answer
// to each byte. Closing the socket makes it give the counters back and end.
namespace ecos::likwid {

inline constexpr std::uint32_t wire_version = 3;
/// The size of LIKWID's per-thread arrays in Debian's build; it overruns them beyond.
inline constexpr std::size_t most_threads = 300;

enum class State : std::uint8_t {
  counting,
  /// Someone else has programmed or cleared the counters.
  taken,
  /// LIKWID cannot count on this machine, and trying again soon will not help.
  unusable,
  failed,
  /// A counter has come free for flops, which only a new process can take.
  outdated,
  /// The kernel's perf uses counters, and the session is a polite one.
  kernels,
};

/// While counting, an answer's Report is followed by one Counts for each CPU, in ascending order.
struct Report {
  std::uint32_t version = wire_version;
  State state = State::failed;
  bool counts_flops = false;
  /// The rate of reference cycles as the CPU states it; zero where it does not.
  double reference_hertz = 0;
  /// Registers read since the last report, on all CPUs together.
  std::uint64_t accesses = 0;
  std::array<char, 240> cause{};
};

/// Since the last answer.
struct Counts {
  double instructions = 0;
  double cycles = 0;
  double reference_cycles = 0;
  double stall_cycles = 0;
  double misses = 0;
  double flops = 0;
};

}  // namespace ecos::likwid
