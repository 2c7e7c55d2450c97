#pragma once

#include <cstdint>

#include "ecos/governor/tuning.hpp"

namespace ecos::budget {

/// What a window is for. In a reference the job runs at full speed on this node, and in a common one on all.
enum class Purpose : std::uint8_t { plan, trial, reference, common_reference };

constexpr bool is_reference(Purpose purpose) {
  return purpose == Purpose::reference || purpose == Purpose::common_reference;
}

/// The next window's place in the schedule.
struct Slot {
  /// What it is for, unless the job has a reason of its own to differ.
  Purpose purpose = Purpose::plan;
  /// Every second window of a young, steady job may be a trial too, if no other node has to know.
  bool spare = false;
  /// From 0 to 1. The window runs at a plan's slow setting if this lies within its share from the top.
  double turn = 0;
  /// Counts windows alike on all nodes. A common reference has a multiple of a frame.
  std::int64_t number = 0;
};

/// Cuts a job's samples into windows, in each of which its steps stay the same. It goes by the samples' numbers, which
/// follow the wall clock, so the nodes of a parallel job take their references and their slow stretches together.
class Schedule {
 public:
  /// A steady job's windows are single samples. An unsteady one's are long enough to average its changes out.
  explicit Schedule(bool steady = true) : length_(steady ? 1 : tuning::shortest_window) {}

  bool steady() const { return length_ == 1; }
  std::int64_t length() const { return length_; }

  /// The sample's weight in its window. Tapered ends make a long window blind to where in the program's rhythm it
  /// starts and stops, and to a cap that comes late.
  double weight(std::int64_t index) const;
  /// Moves on to this sample, and tells whether it ends a window.
  bool ends_window(std::int64_t index);
  /// Whether the window that has just ended was begun by this schedule, and most of it seen.
  bool whole() const { return whole_; }

  // These take the phase's age in windows.
  /// Whether full speed is known well enough for a trial.
  bool calibrated(std::int64_t age) const { return age >= cadence().first_references; }
  /// The next window's slot, or that of one so many `later`.
  Slot next(std::int64_t age, std::int64_t later = 0) const;
  /// The share of windows that are not references.
  double capped_share(std::int64_t age) const { return 1 - 1 / static_cast<double>(period(age)); }

 private:
  const tuning::Cadence& cadence() const { return steady() ? tuning::steady_cadence : tuning::unsteady_cadence; }
  std::int64_t period(std::int64_t age) const;

  std::int64_t length_;
  /// The number of the window that is running, once one has been seen to start.
  std::int64_t number_ = -1;
  std::int64_t samples_ = 0;
  std::int64_t seen_ = 0;
  bool whole_ = false;
};

}  // namespace ecos::budget
