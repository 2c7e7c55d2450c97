#pragma once

#include <optional>
#include <string>

#include "ecos/base/units.hpp"

namespace ecos {

/// How some quantity differs between ranks.
struct Spread {
  /// For how long it was seen, summed over ranks. Zero means unknown.
  Seconds rank_time{};
  double mean = 0;
  double max = 0;

  /// Of ranks that ran at another time, and are compared only among themselves.
  void add_later(const Spread& other);
  /// Of ranks that ran at the same time, on another node.
  void add_beside(const Spread& other);
};

/// What a user is told about the progress of some work. Field names are JSON keys; docs/reference/formats.md describes
/// each.
struct ProgressFigures {
  std::optional<std::string> progress_measure;
  std::optional<double> flops_share;
  std::optional<double> estimated_waiting;
  std::optional<double> imbalance;
  std::optional<std::string> imbalance_basis;

  /// "flops", "instructions", or "flops 60%, instructions 40%".
  std::string describe_measure() const;
  /// All of it, in a line.
  std::string describe() const;
};

/// What those figures are made of, in a form that adds up over time and nodes. Times are summed over threads.
struct ProgressSums {
  Seconds running{};
  Seconds in_flops{};
  Seconds waiting_known{};
  Seconds waited{};
  /// The ranks' share of working time, and their flops a second.
  Spread work;
  Spread flops;

  void add_later(const ProgressSums& other);
  void add_beside(const ProgressSums& other);
  ProgressFigures figures() const;

 private:
  void add_times(const ProgressSums& other);
};

}  // namespace ecos
