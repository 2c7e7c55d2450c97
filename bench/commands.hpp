#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ecos/bench/kernels.hpp"

namespace ecos::bench {

/// What to measure: the user's command, or else a built-in kernel.
struct Subject {
  std::vector<std::string> command;
  KernelOptions kernel;
  std::optional<std::string> config_file;
  /// Nothing means as the config says.
  std::optional<bool> uncore;
  bool json = false;
};

struct CompareOptions {
  int runs = 5;
  /// Nothing means four fifths of full speed.
  std::optional<Frequency> cap;
  std::optional<Frequency> uncore_cap;
  std::optional<double> max_slowdown;
  std::optional<std::string> svg;
};

struct SweepOptions {
  std::string output;
  std::optional<std::string> name;
  std::size_t clocks = 10;
};

Result<int> compare(Subject subject, const CompareOptions& options);
Result<int> sweep(const Subject& subject, const SweepOptions& options);

}  // namespace ecos::bench
