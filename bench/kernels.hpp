#pragma once

#include <cstdint>

#include "ecos/base/parse.hpp"

namespace ecos::bench {

enum class Kernel : std::uint8_t { small_matrix, large_matrix, all_to_all, stream, chase };
inline constexpr Names<Kernel, 5> kernel_names{{"small-matrix", "large-matrix", "all-to-all", "stream", "chase"}};

struct KernelOptions {
  Kernel kernel = Kernel::stream;
  /// Zero takes every CPU that this process may use.
  std::size_t threads = 0;
  /// For each thread of the kernels that must not fit the cache.
  double bytes = 128e6;
  /// Zero runs for `length` instead.
  std::int64_t rounds = 0;
  Seconds length{30};
};

struct KernelResult {
  /// Done by every thread.
  std::int64_t rounds = 0;
  /// Without the setting up.
  Seconds time{};
  /// Depends on all of the work, so that none can be optimised away.
  double checksum = 0;
};

/// Runs pinned threads, or MPI ranks for `all_to_all`, in rounds with a barrier after each.
Result<KernelResult> run_kernel(const KernelOptions& options);

}  // namespace ecos::bench
